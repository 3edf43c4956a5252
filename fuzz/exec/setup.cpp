#include "fuzz/exec/setup.hpp"

#include <algorithm>
#include <fstream>
#include <set>

namespace layoutfuzz {

bool cpu_has_flag(std::string_view flag) {
  static const std::set<std::string, std::less<>> flags = [] {
    std::ifstream info("/proc/cpuinfo");
    std::set<std::string, std::less<>> words;
    for (std::string word; info >> word && word != "bogomips";) words.insert(word);
    return words;
  }();
  return flags.contains(flag);
}

bool cpu_has(std::string_view isa) {
  // The flag that Linux shows for each of `isa_names`.
  static constexpr std::array<std::string_view, isa_names.size()> needed{
      "sse4_1",      "avx",         "avx2",        "avx_vnni", "avx512bw",
      "avx512_vnni", "avx512_bf16", "avx512_fp16", "amx_tile"};
  const auto* const named = std::find(isa_names.begin(), isa_names.end(), isa);
  return named != isa_names.end() && cpu_has_flag(needed[named - isa_names.begin()]);
}

Environment environment_of(const Platform& platform, int threads) {
  static const std::string cpu = [] {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
    }
    return std::string();
  }();
  return {platform.onednn, platform.isa, threads, cpu};
}

}  // namespace layoutfuzz
