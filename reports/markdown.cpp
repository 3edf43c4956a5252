#include "reports/markdown.hpp"

#include <fmt/core.h>

namespace layoutfuzz::markdown {

std::string escaped(std::string_view text) {
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const auto is_word = [&](std::size_t at) {
      return at < text.size() && std::isalnum(text[at] & 0xFF) != 0;
    };
    // An underscore within a word means nothing.
    if (std::string_view("\\|<>[]*`&#~").find(c) != std::string_view::npos ||
        (c == '_' && !(is_word(i - 1) && is_word(i + 1))))
      safe += '\\';
    safe += c == '\n' || c == '\r' ? ' ' : c;
  }
  return safe;
}

std::string fenced(std::string_view language, std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

}  // namespace layoutfuzz::markdown
