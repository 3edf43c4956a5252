// What the commands are made of. Each is a struct of its options, with `add_flags(CLI::App&)`, and with
// `run()`, which gives the exit status.
#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "audit/audit.hpp"
#include "fuzz/search/series.hpp"
#include "reports/documents.hpp"
#include "reports/terminal.hpp"
#include "triage/choices.hpp"

namespace layoutfuzz::cli {

struct Commands {
  CLI::App& app;
  std::span<const SubjectType> subjects;
  std::function<int()> chosen;

  /// Of the commands that run one of the user's, by name: where the words after `--` go.
  std::map<std::string, std::vector<std::string>*> users_commands = {};

  template <class Command>
  void add(const char* name, const char* help) {
    const auto command = std::make_shared<Command>();
    command->choices.subjects = subjects;
    if constexpr (requires { command->workload.command; }) users_commands[name] = &command->workload.command;
    const auto choose = [this, command] { chosen = [command] { return command->run(); }; };
    command->add_flags(*app.add_subcommand(name, help)->callback(choose));
  }
};

void add_check(Commands& commands);
void add_fuzz(Commands& commands);
void add_replay(Commands& commands);
void add_audit(Commands& commands);
void add_import(Commands& commands);
void add_reduce(Commands& commands);
void add_generate(Commands& commands);
void add_score(Commands& commands);
void add_conform(Commands& commands);
void add_repro(Commands& commands);
void add_bisect(Commands& commands);
void add_report(Commands& commands);
void add_compare(Commands& commands);
void add_list(Commands& commands);
void add_explain(Commands& commands);

/// When no command is given.
int tour(std::span<const SubjectType> subjects);

/// `--seed`, `--ops` and `--kernel`.
struct GeneratorFlags {
  std::optional<std::uint64_t> seed;
  std::vector<std::string> operators;
  std::string kernel;

  void add_to(CLI::App& command);
  CLI::Option* add_kernel_to(CLI::App& command);

  /// The flag's, or one from the system's entropy, which then stays.
  std::uint64_t fixed_seed();

  /// The subject's, narrowed by `--ops`.
  Offer offer(const Choices& choices) const {
    return chosen_offer(*choices.setup().subject, operators, "--ops");
  }

  /// That offer, with so many edits unless `--kernel` needs more, which also chooses the subject. It has no
  /// seed.
  Source source(Choices& choices, int edited_percent) const;
};

/// The user's own problems: in files, or those of a command.
struct WorkloadFlags {
  std::vector<std::string> paths;
  std::string driver;
  std::vector<std::string> command;

  void add_to(CLI::App& app);

  /// Reads the files, or runs the command. Its output goes to standard error unless it `keeps_output`.
  imports::Inventory inventory(const Choices& choices, bool keeps_output) const;
};

/// `--out`, `--json`, `--strict` and `--baseline`.
struct OutputFlags {
  std::optional<std::string> out;
  bool json = false;
  bool strict = false;
  Baseline baseline;            ///< as it was before the run
  bool runs_a_command = false;  ///< of the user's

  void add_to(CLI::App& command);
  void add_baseline_to(CLI::App& command);

  fs::path folder() const { return out.value_or("layoutfuzz-out"); }

  /// Where the text for a person goes. Standard output may be the JSON's, or the command's.
  std::FILE* prose() const { return json || runs_a_command ? stderr : stdout; }

  /// Whether a finding fails the run, and is therefore shown in full.
  bool fails_on(const Finding& finding) const {
    return strict || (!finding.is_known() && !baseline.has(finding));
  }

  /// Those runs as one, with what the baseline has marked.
  Report report_on(std::vector<Run> runs) const;

  /// Prints the `document` of JSON or the `text`, and then the verdict. Gives the exit status.
  int conclude(const Verdict& verdict, const std::string& document, const std::string& text) const;
};

void add_timeout_flag(CLI::App& command, Choices& choices);
void add_limit_flags(CLI::App& command, Limits& limits);
void add_target_flags(CLI::App& command, ExecutionTarget& target);
void add_python_flag(CLI::App& command, Choices& choices);
void add_setup_flags(CLI::App& command, Choices& choices);   ///< all that makes a `Setup`
void add_triage_flags(CLI::App& command, Choices& choices);  ///< those, the limits and `--reduce-time`
void add_run_flags(CLI::App& command, Choices& choices);     ///< one for each of the choices
void add_known_flag(CLI::App& command, Choices& choices);
void add_jobs_flag(CLI::App& command, Choices& choices);
void add_json_flag(CLI::App& command, bool& json);
void add_seed_flag(CLI::App& command, std::optional<std::uint64_t>& seed, const std::string& help);
void add_programs_flag(CLI::App& command, Index& programs, const std::string& help);
CLI::Option* add_time_flag(CLI::App& command, std::optional<double>& seconds, const std::string& help);

}  // namespace layoutfuzz::cli
