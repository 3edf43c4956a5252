#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace layoutfuzz::test {
// What ctest tells the tests.

inline std::string from_ctest(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  if (value == nullptr)
    throw std::runtime_error(std::string(variable) + " is not set; run the tests through ctest");
  return value;
}

/// The `layoutfuzz` of this build.
inline std::string layoutfuzz_program() { return from_ctest("LAYOUTFUZZ_PROGRAM"); }

inline std::filesystem::path source_path(const std::string& relative) {
  return std::filesystem::path(from_ctest("LAYOUTFUZZ_SOURCE_DIR")) / relative;
}

/// An empty folder, which is removed with this object.
class Scratch {
 public:
  Scratch() : path_((std::filesystem::temp_directory_path() / "layoutfuzz-test-XXXXXX").string()) {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace layoutfuzz::test
