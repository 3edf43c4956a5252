// The command line over subjects that misbehave, for the tests.
#include "cli/cli.hpp"
#include "cli/testing/misbehaviour.hpp"

int main(int argc, char** argv) {
  return layoutfuzz::run_command_line(argc, argv, layoutfuzz::test::misbehaving_subjects());
}
