#include "audit/audit.hpp"
#include "cli/command.hpp"
#include "harness/python/subjects.hpp"

namespace layoutfuzz::cli {
namespace {

struct CompareCommand {
  Choices choices;
  GeneratorFlags generator;
  OutputFlags output;
  std::vector<std::string> builds;
  WorkloadFlags workload;
  std::optional<double> seconds;

  void add_flags(CLI::App& command) {
    command
        .add_option("builds", builds,
                    "The old and the new: each as for --library, an interpreter, or a build of this program")
        ->required()
        ->expected(2);
    add_time_flag(command, seconds, "How long to fuzz [60s]");
    generator.add_to(command);
    add_run_flags(command, choices);
    output.add_to(command);
    command
        .add_option("--workload", workload.paths,
                    "Compare on what `audit` takes, and with --time on its neighbours; may be repeated. Or "
                    "end with -- and a command")
        ->allow_extra_args(false)
        ->excludes("--ops");
    for (const char* flag : {"--library", "--python", "--strict"})
      command.remove_option(command.get_option(flag));
    command.get_option("--baseline")
        ->description("Accept the problems that the run in this folder did not check either");
    command.get_option("--subject")->description("What to test; see `list subjects` [onednn]");
  }

  int run() {
    if (!workload.command.empty() && !(workload.paths.empty() && generator.operators.empty()))
      throw BadInput("a command after -- goes with neither --workload nor --ops");
    const auto interpreters = std::ranges::count_if(builds, python::names_an_interpreter);
    if (interpreters == 1) throw BadInput("an interpreter can only be compared with another");
    if (interpreters == 2) choices.target.python = builds[1];
    if (!choices.subject) choices.subject = interpreters == 2 ? choices.setup().subject->name : bare_subject;
    if (interpreters == 2 && !choices.is_python_subject(*choices.subject))
      throw BadInput(fmt::format("--subject: {} does not run in an interpreter", *choices.subject));
    const auto [comparison, verdict] =
        audit::compare_builds({choices, builds, workload.paths, workload.command, generator.operators,
                               generator.seed, seconds, output.folder(), output.baseline});
    std::string text = describe(comparison);
    for (const std::string& doubt : verdict.doubts) text += "not settled: " + doubt + "\n";
    text += fmt::format("report: {}\n", (output.folder() / "comparison.html").string());
    return output.conclude(verdict, to_text(comparison, verdict), text);
  }
};

}  // namespace

void add_compare(Commands& commands) {
  commands.add<CompareCommand>("compare",
                               "Find what changed between two releases of oneDNN or of a framework");
}

}  // namespace layoutfuzz::cli
