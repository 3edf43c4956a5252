#include "fuzz/exec/setup.hpp"

#include <algorithm>
#include <fstream>

namespace layoutfuzz {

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
