#include "audit/audit.hpp"
#include "cli/command.hpp"

namespace layoutfuzz::cli {
namespace {

struct ImportCommand {
  Choices choices;
  WorkloadFlags workload;
  std::string out;

  void add_flags(CLI::App& command) {
    workload.add_to(command);
    command.add_option("--out", out, "The folder for them")->required();
    add_target_flags(command, choices.target);
    add_python_flag(command, choices);
    add_limit_flags(command, choices.limits);
  }

  int run() {
    if (choices.has_subject(bare_subject)) choices.subject = bare_subject;
    choices.setup();  // refuses a bad flag before a command runs
    const imports::Inventory inventory = workload.inventory(choices, true);
    const auto [problems, files, refusals] = audit::write_suite(choices, inventory, out);
    std::FILE* prose = workload.command.empty() ? stdout : stderr;
    for (const std::string& refusal : refusals) fmt::print(prose, "{}\n", refusal);
    for (const std::string& doubt : inventory.doubts) fmt::print(prose, "not settled: {}\n", doubt);
    fmt::print(prose, "{} in {}, for {} of {}\n", counted(std::ssize(files), "program"), out,
               problems - std::ssize(refusals), counted(problems, "problem"));
    if (files.empty()) throw BadInput("the language can state none of the problems");
    return static_cast<int>(inventory.doubts.empty() ? Status::passed : Status::incomplete);
  }
};

}  // namespace

void add_import(Commands& commands) {
  commands.add<ImportCommand>("import", "Write the problems of a log or of a command as programs");
}

}  // namespace layoutfuzz::cli
