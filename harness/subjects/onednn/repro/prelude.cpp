#include "harness/subjects/onednn/repro/prelude.hpp"

#include <algorithm>

#include <layoutfuzz/harness/lines.hpp>

namespace layoutfuzz {

// prelude.inc, which the build embeds.
std::string_view prelude_sections();

namespace repro {

std::string prelude_for(std::string_view main, std::string_view form) {
  const auto has = [&](std::string_view word) {
    return main.find(word) != main.npos || form.find(word) != form.npos;
  };
  const auto holds = [&](std::string_view word) {
    return word.starts_with('!') ? !has(word.substr(1)) : std::ranges::any_of(words_of(word, "|"), has);
  };
  std::string text;
  for (bool is_taken = false; const std::string_view line : lines_of(prelude_sections())) {
    if (line.starts_with("//:")) {
      is_taken = std::ranges::all_of(words_of(line.substr(3)), holds);
    } else if (is_taken) {
      text.append(line).push_back('\n');
    }
  }
  return text;
}

std::string instruction_trap(std::string_view message) {
  constexpr std::string_view label = "bytes are";
  std::string bytes;
  for (const char c : message.substr(message.rfind(label) + label.size()))
    bytes += c == ' ' ? "\\x" : std::string(1, c);
  return "const char lacked[] = \"" + bytes + "\";\n" + prelude_for("", "@trap");
}

}  // namespace repro
}  // namespace layoutfuzz
