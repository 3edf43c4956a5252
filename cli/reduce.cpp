#include "cli/command.hpp"

namespace layoutfuzz::cli {
namespace {

struct ReduceCommand {
  Choices choices;
  std::string file;

  void add_flags(CLI::App& command) {
    command.add_option("file", file, "A program or a saved finding")->required();
    add_triage_flags(command, choices);
  }

  int run() {
    const Case given = choices.load(only_input_under(file));
    FindingStore store({});
    KnownBugs known({}, given.setup);
    const std::optional<Confirmed> confirmed =
        Session(given.setup, store, known, choices.triage()).reduce(given.program);
    if (!confirmed)
      throw BadInput(fmt::format("{}: the program does not fail on {}, so there is nothing to reduce", file,
                                 given.setup.subject->name));
    const Failing& failing = confirmed->failing;
    const Needs needs{given.needs.isa.empty() ? "" : given.setup.isa,
                      given.needs.threads > 0 ? given.setup.threads : 0};
    fmt::print("{}{}", given.step ? "" : print(needs), print(failing.program));
    fmt::print(stderr, "{} steps, from {}: {} in {}, in {} of {} fresh processes\n",
               failing.program.steps.size(), given.program.steps.size(), name_of(failing.failure.kind),
               failing.step().op->name, confirmed->reproduced, confirmed->attempts);
    return 0;
  }
};

}  // namespace

void add_reduce(Commands& commands) {
  commands.add<ReduceCommand>("reduce", "Print the smallest program that still fails in the same way");
}

}  // namespace layoutfuzz::cli
