#include <layoutfuzz/harness/adapter.hpp>

#include "fuzz/cli/cli.hpp"

int main(int argc, char** argv) {
  return layoutfuzz::run_command_line(argc, argv, layoutfuzz::subject_types());
}
