#include "cli/command.hpp"

#include <charconv>
#include <cmath>
#include <random>

#include "audit/record/programs.hpp"
#include "fuzz/campaign/duration.hpp"
#include "harness/python/subjects.hpp"
#include "harness/worker/cpus.hpp"

namespace layoutfuzz::cli {
namespace {

// An edit of a program that reaches a kernel mostly does so too, and a new program seldom.
constexpr int aimed_edit_percent = 60;

// CLI11 would wrap a negative number round into an unsigned one, and take 010 for 8.
const CLI::Validator whole_number(
    [](std::string& text) {
      std::uint64_t value = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc() || end != text.data() + text.size())
        return text + " is not a whole number from 0 to 2^64 - 1";
      text = std::to_string(value);
      return std::string();
    },
    "");

// CLI11's range lets NaN through.
CLI::Validator number_from(double least, double most) {
  const CLI::Range range(least, most);
  return {[range](std::string& text) {
            return std::isnan(std::atof(text.c_str())) ? text + " is not a number" : range(text);
          },
          range.get_description()};
}

}  // namespace

void GeneratorFlags::add_to(CLI::App& command) {
  add_seed_flag(command, seed, "One seed gives the same programs everywhere");
  command.add_option("--ops", operators, "Only these operators; see `list ops`")
      ->delimiter(',')
      ->allow_extra_args(false);
}

CLI::Option* GeneratorFlags::add_kernel_to(CLI::App& command) {
  return command
      .add_option("--kernel", kernel,
                  "Aim at the kernels of oneDNN that have this in their names, as in brg*avx2")
      ->type_name("PATTERN");
}

std::uint64_t GeneratorFlags::fixed_seed() {
  if (!seed) seed = std::random_device()();
  return *seed;
}

Source GeneratorFlags::source(Choices& choices, int edited_percent) const {
  if (kernel.empty()) return {offer(choices), 0, edited_percent};
  choices.subject = choices.subject.value_or(bare_subject);
  if (!offer(choices).single_kernels || choices.subject == graph_subject)
    throw BadInput("--kernel: only the subject onednn can be aimed at a kernel");
  return {offer(choices), 0, aimed_edit_percent, {}, "*" + kernel + "*"};
}

void OutputFlags::add_to(CLI::App& command) {
  command.add_option("--out", out, "The folder for findings and the summary [layoutfuzz-out]");
  add_json_flag(command, json);
  command.add_flag("--strict", strict, "Exit with 1 for a skipped or unchecked step, or a known bug");
  add_baseline_to(command);
}

void OutputFlags::add_baseline_to(CLI::App& command) {
  const auto load = [this](const std::string& earlier) { baseline = load_baseline(earlier); };
  command
      .add_option_function<std::string>("--baseline", load,
                                        "Fail only on what the run in this folder did not have")
      ->type_name("DIR");
}

Report OutputFlags::report_on(std::vector<Run> runs) const {
  Report report = merge(std::move(runs));
  baseline.mark(report.summary);
  return report;
}

int OutputFlags::conclude(const Verdict& verdict, const std::string& document,
                          const std::string& text) const {
  fmt::print(json ? stdout : prose(), "{}", json ? document : text);
  std::fflush(stdout);
  if (json) {
    for (const std::string& doubt : verdict.doubts) fmt::print(stderr, "note: {}\n", doubt);
  }
  fmt::print(prose(), "{}", describe(verdict));
  return verdict.exit_status();
}

void add_timeout_flag(CLI::App& command, Choices& choices) {
  command.add_option("--timeout", choices.timeout, "Seconds after which a small step counts as hung")
      ->check(number_from(0.001, 1e6))
      ->capture_default_str();
}

void add_limit_flags(CLI::App& command, Limits& limits) {
  const auto set_memory = [&limits](double mebibytes) { limits.memory = mebibytes * 0x1p20; };
  command.add_option_function<double>("--max-memory", set_memory, "MiB that one program may need")
      ->check(number_from(1.0, 1e12))
      ->default_str(fmt::format("{:.0f}", limits.memory / 0x1p20));
  command.add_option("--max-work", limits.work, "Operations that one program may need")
      ->check(number_from(1.0, 1e30))
      ->capture_default_str();
}

void add_target_flags(CLI::App& command, ExecutionTarget& target) {
  command.add_option("--library", target.library, "Use another oneDNN: a version, a prefix or system");
  std::vector<std::string> names;
  names.reserve(cpus.size());
  for (const Cpu& cpu : cpus) names.emplace_back(cpu.name);
  CLI::Option* emulated = command.add_option("--cpu", target.cpu, "Run oneDNN on an emulated processor")
                              ->transform(CLI::IsMember(names, CLI::ignore_case));
  command
      .add_option("--launcher", target.launcher, "Run oneDNN under this shell command, such as an emulator's")
      ->excludes(emulated);
}

void add_python_flag(CLI::App& command, Choices& choices) {
  command
      .add_option("--python", choices.target.python,
                  "The interpreter that has the framework to test [python3]")
      ->type_name("PATH");
}

void add_setup_flags(CLI::App& command, Choices& choices) {
  command.add_option("--subject", choices.subject, "What to test; see `list subjects`");
  add_python_flag(command, choices);
  command.add_option("--inject", choices.fault, "Put a fault into the subject; see `list faults`");
  command.add_option("--isa", choices.isa, "The highest instruction set that oneDNN may use")
      ->transform([](const std::string& name) { return CLI::detail::to_lower(name); });
  add_target_flags(command, choices.target);
  command.add_option("--threads", choices.threads, "oneDNN's threads in each job [1]")
      ->check(CLI::Range(1, most_threads));
  add_timeout_flag(command, choices);
}

void add_triage_flags(CLI::App& command, Choices& choices) {
  add_setup_flags(command, choices);
  command.add_option("--reduce-time", choices.reduce_seconds, "Seconds for reducing one failure")
      ->check(number_from(0.0, 1e6))
      ->capture_default_str();
  add_limit_flags(command, choices.limits);
}

void add_run_flags(CLI::App& command, Choices& choices) {
  add_triage_flags(command, choices);
  add_jobs_flag(command, choices);
  add_known_flag(command, choices);
  command.add_option("--max-findings", choices.max_findings, "Stop at this many new findings")
      ->transform(whole_number);
}

void add_known_flag(CLI::App& command, Choices& choices) {
  command
      .add_option("--known", choices.known,
                  "Known bugs: builtin, none or a folder; may be repeated [builtin]")
      ->allow_extra_args(false);
}

void add_jobs_flag(CLI::App& command, Choices& choices) {
  command.add_option("--jobs", choices.jobs, "Worker processes")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
}

void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print JSON, alone, on standard output");
}

void add_seed_flag(CLI::App& command, std::optional<std::uint64_t>& seed, const std::string& help) {
  command.add_option("--seed", seed, help + " [random]")->transform(whole_number);
}

void add_programs_flag(CLI::App& command, Index& programs, const std::string& help) {
  command.add_option("--programs", programs, help)
      ->check(CLI::Range(Index{1}, Index{1} << 60))
      ->capture_default_str();
}

CLI::Option* add_time_flag(CLI::App& command, std::optional<double>& seconds, const std::string& help) {
  const auto set = [&seconds](const std::string& text) { seconds = parse_duration(text); };
  return command.add_option_function<std::string>("--time", set, help + ", as in 90, 30s, 10m, 8h or 1h30m")
      ->type_name("TIME");
}

void WorkloadFlags::add_to(CLI::App& app) {
  app.add_option(
      "paths", paths,
      "ONEDNN_VERBOSE logs or -, benchdnn batch files, programs, or folders of them; or -- and a command");
  app.add_option("--driver", driver,
                 "benchdnn's driver, for a batch file that names none [its folder's name]");
}

imports::Inventory WorkloadFlags::inventory(const Choices& choices, bool keeps_output) const {
  if (paths.empty() == command.empty())
    throw BadInput(
        "name either files, such as a log of oneDNN, or after -- a command to run, as in `-- python "
        "serve.py`");
  if (command.empty()) return audit::inventory_of(choices, paths, driver);
  Setup chosen{.target = choices.target};
  if (!chosen.target.python.empty()) python::choose(chosen, record::subject_of_calls);
  return record::run_and_record({command, chosen.target.python, keeps_output, choices.limits.memory});
}

}  // namespace layoutfuzz::cli
