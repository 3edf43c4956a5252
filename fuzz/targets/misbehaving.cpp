// The command line over subjects that misbehave, for the tests.
#include <layoutfuzz/fuzz/cli/cli.hpp>
#include <layoutfuzz/fuzz/targets/misbehaviour.hpp>

int main(int argc, char** argv) {
  return layoutfuzz::run_command_line(argc, argv, layoutfuzz::test::misbehaving_subjects());
}
