#include "harness/worker/environment.hpp"

#include <fmt/format.h>

namespace layoutfuzz {

std::vector<std::string> ExecutionTarget::flags() const {
  std::vector<std::string> words;
  for (const auto& [flag, value] :
       {std::pair{"--library", library}, {"--cpu", cpu}, {"--launcher", launcher}}) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  }
  return words;
}

std::string platform_of(const Environment& where) {
  if (where.isa.empty()) return where.onednn;
  return fmt::format(
      "oneDNN {}, {}{}", where.onednn, where.isa,
      where.emulator.empty() ? "" : fmt::format(" ({} as {})", where.target.cpu, where.emulator));
}

}  // namespace layoutfuzz
