#include "audit/audit.hpp"
#include "cli/output.hpp"

namespace layoutfuzz::cli {
namespace {

bool missed_every_operator(const Tally& tally) {
  Index ran = 0;
  for (const auto& [name, of] : tally.operators) ran += of.steps;
  return ran == tally.unchecked && tally.skipped + tally.unchecked > 0;
}

struct ReplayCommand {
  Choices choices;
  OutputFlags output;
  std::vector<std::string> paths;

  void add_flags(CLI::App& command) {
    command.add_option("paths", paths)->required();
    add_run_flags(command, choices);
    output.add_to(command);
  }

  int run() {
    // Every file is checked before any runs.
    std::vector<std::pair<fs::path, Case>> cases;
    for (const std::string& path : paths) {
      for (const fs::path& file : inputs_under(path)) cases.emplace_back(file, choices.load(file));
    }
    const KnownList bugs = choices.known_list();
    Output results(output, choices.subjects, "replay");
    Summary summary = audit::replay(choices, cases, bugs, results.store());
    if (summary.findings.empty() && missed_every_operator(summary.tally))
      fmt::print(output.prose(), "Nothing was checked: every operator was {}. This is no pass.\n",
                 summary.tally.unchecked == 0 ? "skipped" : "skipped, or read something not finite");
    return results.conclude(std::move(summary));
  }
};

}  // namespace

void add_replay(Commands& commands) {
  commands.add<ReplayCommand>("replay", "Run programs, folders of programs, or saved findings");
}

}  // namespace layoutfuzz::cli
