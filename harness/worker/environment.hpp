#pragma once

#include <string>
#include <vector>

namespace layoutfuzz {

/// The flags that move bare oneDNN off the library that is linked, or off this machine's processor. And
/// those that say where a Python subject runs.
struct ExecutionTarget {
  std::string library;
  std::string cpu;
  std::string launcher;
  std::string python = {};   ///< in a setup, it is there just if the subject runs in an interpreter
  std::string adapter = {};  ///< the file of a user's own Python subject

  bool is_linked() const { return library.empty() && cpu.empty() && launcher.empty(); }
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

/// "oneDNN 3.13.4". A framework's release names the framework already, as "torch-2.14.1" does.
std::string release_in_words(const std::string& release);

/// "oneDNN 3.13.4, avx2", or as much of it as the subject tells.
std::string platform_of(const Environment& where);

}  // namespace layoutfuzz
