#include <layoutfuzz/fuzz/cli/cli.hpp>
#include <layoutfuzz/harness/adapter.hpp>

int main(int argc, char** argv) {
  return layoutfuzz::run_command_line(argc, argv, layoutfuzz::subject_types());
}
