#include "audit/audit.hpp"
#include "cli/command.hpp"

namespace layoutfuzz::cli {
namespace {

struct CompareCommand {
  Choices choices;
  GeneratorFlags generator;
  OutputFlags output;
  std::vector<std::string> builds;
  std::vector<std::string> workload;
  std::optional<double> seconds;

  void add_flags(CLI::App& command) {
    command
        .add_option("builds", builds,
                    "The old and the new: each as for --library, or a build of this program")
        ->required()
        ->expected(2);
    add_time_flag(command, seconds, "How long to fuzz [60s]");
    generator.add_to(command);
    add_run_flags(command, choices);
    output.add_to(command);
    command
        .add_option("--workload", workload,
                    "Compare on what `audit` takes, and with --time on its neighbours; may be repeated")
        ->allow_extra_args(false)
        ->excludes("--ops");
    for (const char* flag : {"--library", "--strict"}) command.remove_option(command.get_option(flag));
    command.get_option("--baseline")
        ->description("Accept the problems that the run in this folder did not check either");
    command.get_option("--subject")->description("What to test; see `list subjects` [onednn]");
  }

  int run() {
    choices.subject = choices.subject.value_or(bare_subject);
    const auto [comparison, verdict] =
        audit::compare_builds({choices, builds, workload, generator.operators, generator.seed, seconds,
                               output.folder(), output.baseline});
    std::string text = describe(comparison);
    for (const std::string& doubt : verdict.doubts) text += "not settled: " + doubt + "\n";
    text += fmt::format("report: {}\n", (output.folder() / "comparison.html").string());
    return output.conclude(verdict, to_text(comparison, verdict), text);
  }
};

}  // namespace

void add_compare(Commands& commands) {
  commands.add<CompareCommand>("compare", "Find what changed between two oneDNN releases");
}

}  // namespace layoutfuzz::cli
