#include "cli/command.hpp"
#include "reports/junit.hpp"

namespace layoutfuzz::cli {
namespace {

struct ReportCommand {
  Choices choices;
  OutputFlags output;
  std::vector<std::string> folders;
  std::optional<std::string> html;
  std::optional<std::string> junit;

  void add_flags(CLI::App& command) {
    command.add_option("folders", folders)->required();
    command.add_option("--html", html, "Write one self-contained page to this file");
    command.add_option("--junit", junit, "Write JUnit XML to this file");
    add_json_flag(command, output.json);
    output.add_baseline_to(command);
  }

  int run() {
    const Report merged = output.report_on(load_runs({folders.begin(), folders.end()}, program_name()));
    const Verdict verdict = judge(merged);
    if (junit) write_file(*junit, to_junit(verdict));
    if (html) write_page(choices.subjects, merged, verdict, *html);
    return output.conclude(verdict, output.json ? to_text(merged, verdict) : "",
                           describe(merged, verdict.doubts) + (html ? "report: " + *html + "\n" : ""));
  }
};

}  // namespace

void add_report(Commands& commands) {
  commands.add<ReportCommand>("report", "Report on the folders that runs have left");
}

}  // namespace layoutfuzz::cli
