#pragma once

#include <string>
#include <vector>

namespace layoutfuzz {

/// The flags that move bare oneDNN off the library that is linked, or off this machine's processor.
struct ExecutionTarget {
  std::string library;
  std::string cpu;
  std::string launcher;

  bool is_linked() const { return flags().empty(); }
  std::vector<std::string> flags() const;
};

struct Environment {
  std::string onednn;
  std::string isa;
  int threads = 1;
  std::string cpu;
  ExecutionTarget target;
  std::string architecture = "x64";
  std::string emulator;  ///< for `--cpu`: its release, and the model that stands for that processor
};

/// "oneDNN 3.13.4, avx2", or as much of it as the subject tells.
std::string platform_of(const Environment& where);

}  // namespace layoutfuzz
