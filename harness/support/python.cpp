#include "harness/support/python.hpp"

namespace layoutfuzz {

std::filesystem::path python_home() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / LAYOUTFUZZ_PYTHON_HOME;
}

}  // namespace layoutfuzz
