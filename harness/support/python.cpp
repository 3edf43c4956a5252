#include "harness/support/python.hpp"

namespace layoutfuzz {
namespace {

std::filesystem::path own_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace

std::filesystem::path python_home() { return own_prefix() / LAYOUTFUZZ_PYTHON_HOME; }

std::filesystem::path python_guards() { return own_prefix() / LAYOUTFUZZ_GUARDS_HOME / "guards.so"; }

}  // namespace layoutfuzz
