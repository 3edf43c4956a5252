#include "harness/worker/environment.hpp"

#include <fmt/format.h>

namespace layoutfuzz {

std::vector<std::string> ExecutionTarget::flags() const {
  std::vector<std::string> words;
  for (const auto& [flag, value] : {std::pair{"--library", library},
                                    {"--cpu", cpu},
                                    {"--launcher", launcher},
                                    {"--python", python},
                                    {"--subject", adapter}}) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  }
  return words;
}

std::string release_in_words(const std::string& release) {
  return release.find('-') < release.find_first_of("0123456789") ? release : "oneDNN " + release;
}

std::string platform_of(const Environment& where) {
  if (where.isa.empty()) return where.onednn;
  return fmt::format(
      "{}, {}{}", release_in_words(where.onednn), where.isa,
      where.emulator.empty() ? "" : fmt::format(" ({} as {})", where.target.cpu, where.emulator));
}

}  // namespace layoutfuzz
