#include "harness/worker/setup.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <sys/utsname.h>

namespace layoutfuzz {

std::string Setup::launcher() const {
  return target.cpu.empty() ? target.launcher
                            : shell_quoted(script_path("emulate")) + " " + shell_quoted(target.cpu);
}

std::string script_path(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         LAYOUTFUZZ_EXECUTOR_HOME / "scripts" / name;
}

std::string host_architecture() {
  utsname system{};
  uname(&system);
  const std::string machine = system.machine;
  return machine == "x86_64" ? "x64" : machine;
}

Environment environment_of(const Platform& platform, int threads) {
  static const std::string cpu = [] {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
    }
    return std::string();
  }();
  return {platform.onednn,
          platform.isa,
          threads,
          cpu,
          {},
          platform.architecture.empty() ? host_architecture() : platform.architecture};
}

}  // namespace layoutfuzz
