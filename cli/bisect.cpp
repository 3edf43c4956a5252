#include "audit/audit.hpp"
#include "cli/command.hpp"

namespace layoutfuzz::cli {
namespace {

struct BisectCommand {
  Choices choices;
  OutputFlags output;
  std::string file;
  std::vector<std::string> libraries;

  void add_flags(CLI::App& command) {
    command.add_option("file", file, "A program or a saved finding")->required();
    command.add_option("libraries", libraries, "The oldest first, each as for --library")->required();
    add_setup_flags(command, choices);
    add_limit_flags(command, choices.limits);
    for (const char* flag : {"--library", "--subject", "--inject"})
      command.remove_option(command.get_option(flag));
    add_json_flag(command, output.json);
  }

  int run() {
    const std::vector<Trial> trials = audit::try_libraries(choices, only_input_under(file), libraries);
    const Verdict verdict = judge(trials);
    std::string text;
    for (const Trial& trial : trials)
      text += fmt::format("  {:<24} {}\n", trial.change, in_plain_words(trial.result));
    return output.conclude(verdict, to_text(trials, verdict), text);
  }
};

}  // namespace

void add_bisect(Commands& commands) {
  commands.add<BisectCommand>("bisect", "Name the first oneDNN that has a finding");
}

}  // namespace layoutfuzz::cli
