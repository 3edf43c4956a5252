#include <layoutfuzz/harness/adapter.hpp>

#include "cli/cli.hpp"
#include "fuzz/entry/shortage.hpp"

// This runs before the constructors of the shared libraries, which may already lack memory.
[[gnu::used, gnu::section(".preinit_array")]] static void (*const before_libraries)(int, char**, char**) =
    layoutfuzz::guard_against_shortage;

int main(int argc, char** argv) {
  const int status = layoutfuzz::run_command_line(argc, argv, layoutfuzz::subject_types());
  layoutfuzz::expect_exit();
  return status;
}
