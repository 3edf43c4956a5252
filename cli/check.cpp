#include "fuzz/campaign/check.hpp"

#include "cli/output.hpp"

namespace layoutfuzz::cli {
namespace {

struct CheckCommand {
  Choices choices;
  GeneratorFlags generator;
  OutputFlags output;
  Index programs = 5000;

  void add_flags(CLI::App& command) {
    generator.add_to(command);
    generator.add_kernel_to(command);
    add_programs_flag(command, programs, "How many");
    add_run_flags(command, choices);
    output.add_to(command);
  }

  int run() {
    Source source = generator.source(choices, 0);
    source.seed = generator.fixed_seed();
    std::vector<KnownBug> bugs = choices.known_bugs();
    Output results(output, choices.subjects, "check");
    results.require_folder();
    return results.conclude(
        run_check(choices, source, generator.operators, programs, std::move(bugs), results.store()));
  }
};

}  // namespace

void add_check(Commands& commands) {
  commands.add<CheckCommand>("check", "A finite, repeatable run of generated programs");
}

}  // namespace layoutfuzz::cli
