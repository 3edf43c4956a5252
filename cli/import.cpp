#include "audit/audit.hpp"
#include "cli/command.hpp"

namespace layoutfuzz::cli {
namespace {

struct ImportCommand {
  Choices choices;
  std::vector<std::string> paths;
  std::string driver;
  std::string out;

  void add_flags(CLI::App& command) {
    add_workload_flags(command, paths, driver);
    command.add_option("--out", out, "The folder for them")->required();
    add_target_flags(command, choices.target);
    add_limit_flags(command, choices.limits);
  }

  int run() {
    if (choices.has_subject(bare_subject)) choices.subject = bare_subject;
    const imports::Inventory inventory = audit::inventory_of(choices, paths, driver);
    const auto [files, refusals] = audit::write_suite(choices, inventory, out);
    for (const std::string& refusal : refusals) fmt::print("{}\n", refusal);
    fmt::print("{} in {}, for {} of {}\n", counted(std::ssize(files), "program"), out,
               inventory.entries.size() - refusals.size(), counted(std::ssize(inventory.entries), "problem"));
    if (files.empty()) throw BadInput("the language can state none of the problems");
    return 0;
  }
};

}  // namespace

void add_import(Commands& commands) {
  commands.add<ImportCommand>("import", "Write the problems of a log as programs");
}

}  // namespace layoutfuzz::cli
