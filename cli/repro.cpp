#include "audit/audit.hpp"
#include "cli/command.hpp"
#include "triage/reproduce.hpp"

namespace layoutfuzz::cli {
namespace {

struct ReproCommand {
  Choices choices;
  std::string path;
  std::string format;
  std::vector<std::string> libraries;

  void add_flags(CLI::App& command) {
    command.add_option("file", path, "A program or a saved finding")->required();
    command
        .add_option(
            "--as", format,
            "A C++ program, one that checks all memory, a benchdnn command, a Python script or a report")
        ->required()
        ->check(CLI::IsMember({"cpp", "cpp-full", "benchdnn", "python", "issue"}));
    command.add_option("--releases", libraries, "For a report, also try these, each as for --library")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_triage_flags(command, choices);
    add_known_flag(command, choices);
  }

  // Nothing unless the flags or the file ask for a subject that runs in an interpreter.
  std::optional<Case> python_case() const {
    const fs::path file = only_input_under(path);
    const std::string named = choices.subject.value_or(
        names_a_finding(file) ? load_finding(file).subject
                              : subject_named_in(read_file(file, max_program_bytes)));
    Choices own = choices;
    if (choices.is_python_subject(named)) {
      if (!names_a_finding(file)) own.subject = named;
    } else if (!named.empty() || !choices.asks_for_python()) {
      return std::nullopt;
    }
    return own.load(file);
  }

  int run() {
    const bool is_issue = format == "issue";
    if (!is_issue && !libraries.empty()) throw BadInput("--releases: only --as issue tries other releases");
    if (is_issue || format == "python") {
      if (const std::optional<Case> given = python_case()) {
        if (!libraries.empty())
          throw BadInput("--releases: they are oneDNN's; `compare` takes two interpreters");
        fmt::print("{}", is_issue ? framework_issue(choices, *given) : reproducer(*given, format, true));
        return 0;
      }
    }
    if (!is_issue && !reproducer_of(choices.subjects, format).runs) {
      fmt::print("{}", reproducer_without_running(choices, only_input_under(path), format));
      return 0;
    }
    if (!is_bare(choices.subject.value_or(bare_subject)))
      throw BadInput(
          "--subject: a reproducer calls oneDNN directly, so it can only be of the subject onednn or "
          "onednn-graph");
    if (!choices.has_subject(bare_subject))
      throw BadInput("a reproducer needs the onednn subject, which this program lacks");
    const fs::path file = only_input_under(path);
    if (!choices.subject) {
      const std::string named = names_a_finding(file) ? load_finding(file).subject
                                                      : subject_named_in(read_file(file, max_program_bytes));
      choices.subject = is_bare(named) ? named : bare_subject;
    }
    Case given = choices.load(file);
    try {
      if (std::optional<Program> primitive = culprit(choices, given)) {
        print_note(fmt::format(
            "the program fails on {} through a bug of oneDNN's, so this is the primitive at fault",
            choices.subjects[0].name));
        given.program = std::move(*primitive);
      }
      fmt::print("{}", is_issue ? to_markdown(audit::issue_of(choices, given, libraries))
                                : reproducer(given, format, true));
    } catch (const BadInput& none) {
      throw BadInput(fmt::format("{}: {}", file.string(), none.what()));
    }
    return 0;
  }
};

}  // namespace

void add_repro(Commands& commands) {
  commands.add<ReproCommand>("repro",
                             "Print a reproducer that needs only oneDNN or the framework, or a bug report");
}

}  // namespace layoutfuzz::cli
