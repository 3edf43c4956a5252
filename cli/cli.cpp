#include "cli/cli.hpp"

#include <charconv>
#include <cmath>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "cli/context.hpp"
#include "cli/manual.hpp"
#include "fuzz/campaign/duration.hpp"
#include "harness/worker/cpus.hpp"

namespace layoutfuzz {
namespace {

using cli::Options;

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

void add_timeout_flag(CLI::App& command, Options& options) {
  command.add_option("--timeout", options.timeout, "Seconds after which a small step counts as hung")
      ->check(number_from(0.001, 1e6))
      ->capture_default_str();
}

void add_limit_flags(CLI::App& command, Options& options) {
  command.add_option("--max-memory", options.max_memory, "MiB that one program may need")
      ->check(number_from(1.0, 1e12))
      ->capture_default_str();
  command.add_option("--max-work", options.max_work, "Operations that one program may need")
      ->check(number_from(1.0, 1e30))
      ->capture_default_str();
}

void add_venue_flags(CLI::App& command, Options& options) {
  command.add_option("--library", options.library, "Use another oneDNN: a version, a prefix or system");
  std::vector<std::string> names;
  names.reserve(cpus.size());
  for (const Cpu& cpu : cpus) names.emplace_back(cpu.name);
  CLI::Option* emulated = command.add_option("--cpu", options.cpu, "Run oneDNN on an emulated processor")
                              ->transform(CLI::IsMember(names, CLI::ignore_case));
  command
      .add_option("--launcher", options.launcher,
                  "Run oneDNN under this shell command, such as an emulator's")
      ->excludes(emulated);
}

void add_subject_flags(CLI::App& command, Options& options) {
  command.add_option("--subject", options.subject, "What to test; see `list subjects`");
  command.add_option("--inject", options.fault, "Put a fault into the subject; see `list faults`");
  command.add_option("--isa", options.isa, "The highest instruction set that oneDNN may use")
      ->transform([](const std::string& name) { return CLI::detail::to_lower(name); });
  add_venue_flags(command, options);
  command.add_option("--threads", options.threads, "oneDNN's threads in each job [1]")
      ->check(CLI::Range(1, cli::most_threads));
  add_timeout_flag(command, options);
  command.add_option("--reduce-time", options.reduce_seconds, "Seconds for reducing one failure")
      ->check(number_from(0.0, 1e6))
      ->capture_default_str();
  add_limit_flags(command, options);
}

void add_known_flag(CLI::App& command, Options& options) {
  command
      .add_option("--known", options.known,
                  "Known bugs: builtin, none or a folder; may be repeated [builtin]")
      ->allow_extra_args(false);
}

void add_json_flag(CLI::App& command, Options& options) {
  command.add_flag("--json", options.json, "Print JSON, alone, on standard output");
}

void add_time_flag(CLI::App& command, Options& options, const std::string& help) {
  command
      .add_option_function<std::string>(
          "--time", [&options](const std::string& text) { options.time = parse_duration(text); },
          help + ", as in 90, 30s, 10m, 8h or 1h30m")
      ->type_name("TIME");
}

void add_job_flags(CLI::App& command, Options& options) {
  command.add_option("--jobs", options.jobs, "Worker processes")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  add_json_flag(command, options);
}

void add_report_flags(CLI::App& command, Options& options) {
  add_subject_flags(command, options);
  add_job_flags(command, options);
  add_known_flag(command, options);
  command.add_option("--out", options.out, "The folder for findings and the summary [layoutfuzz-out]");
  command.add_option("--max-findings", options.max_findings, "Stop at this many new findings")
      ->transform(whole_number);
}

void add_baseline_flag(CLI::App& command, Options& options) {
  command.add_option("--baseline", options.baseline, "Fail only on what the run in this folder did not have")
      ->type_name("DIR");
}

void add_filter_flags(CLI::App& command, Options& options) {
  const auto add = [&](const char* name, std::string& value, const char* help) {
    return command.add_option(name, value, help)->transform([](const std::string& word) {
      return CLI::detail::to_lower(word);
    });
  };
  add("--op", options.op, "Only the known bugs that can hit this operator");
  add("--type", options.type, "Only those that fail with data or weights of this type, or of int8 or int4");
  add("--release", options.release, "Only those of this oneDNN release");
  add("--processor", options.processor, "Only those of this instruction set, Arm processor or architecture");
  command.add_option("--reach", options.reach, "Only those that take no more than this to meet")
      ->transform(
          CLI::IsMember(std::vector<std::string>(reach_names.begin(), reach_names.end()), CLI::ignore_case));
}

void add_driver_flag(CLI::App& command, Options& options) {
  command.add_option("--driver", options.driver,
                     "benchdnn's driver, for a batch file that names none [its folder's name]");
}

void add_strict_flag(CLI::App& command, Options& options) {
  command.add_flag("--strict", options.strict, "Exit with 1 for a skipped or unchecked step, or a known bug");
}

void add_generator_flags(CLI::App& command, Options& options) {
  command.add_option("--seed", options.seed, "One seed gives the same programs everywhere [random]")
      ->transform(whole_number);
  command.add_option("--ops", options.operators, "Only these operators; see `list ops`")
      ->delimiter(',')
      ->allow_extra_args(false);
}

CLI::Option* add_kernel_flag(CLI::App& command, Options& options) {
  return command
      .add_option("--kernel", options.kernel,
                  "Aim at the kernels of oneDNN that have this in their names, as in brg*avx2")
      ->type_name("PATTERN");
}

void add_programs_flag(CLI::App& command, Options& options, const std::string& help) {
  command.add_option("--programs", options.programs, help)->check(CLI::Range(Index{1}, Index{1} << 60));
}

int dispatch(int argc, char** argv, const std::vector<SubjectType>& subjects) {
  cli::Context context{subjects};
  Options& options = context.options;
  CLI::App app(fmt::format("Finds wrong results where layouts meet views, reuse and in-place writes.\n"
                           "The default subject is {}: {}.",
                           subjects[0].name, subjects[0].summary),
               program_name());
  app.set_version_flag("--version", "layoutfuzz " LAYOUTFUZZ_VERSION);
  app.footer(fmt::format(
      "Without a command, it fuzzes {}{} for 30 seconds in all.\n"
      "Exit status: 0 all was checked and nothing new was found, 1 a new finding, 2 bad usage or input,\n"
      "3 the harness itself failed, 4 nothing wrong was found, but not all that you asked for was checked.",
      subjects[0].name, subjects.size() > 1 ? " and " + subjects[1].name : ""));
  app.require_subcommand(0, 1);
  int (*chosen)(cli::Context&) = cli::tour;
  const auto command = [&](const char* name, const char* help, int (*function)(cli::Context&)) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&chosen, function] { chosen = function; });
  };

  CLI::App& check = command("check", "A finite, repeatable run of generated programs", cli::check);
  add_generator_flags(check, options);
  add_kernel_flag(check, options);
  add_programs_flag(check, options, "How many [5000]");
  add_report_flags(check, options);
  add_strict_flag(check, options);
  add_baseline_flag(check, options);

  CLI::App& fuzz = command("fuzz", "A long campaign; the same --out resumes it", cli::fuzz);
  add_time_flag(fuzz, options, "How long");
  fuzz.get_option("--time")->required();
  add_generator_flags(fuzz, options);
  fuzz.add_option("--shard", options.shard, "Part K, from 0, of N that share a seed and no program [0/1]")
      ->type_name("K/N");
  fuzz.add_option("--guided", options.guided,
                  fmt::format("Percent of the search that libFuzzer guides [{}, and 0 on onednn]",
                              cli::usual_guided_percent))
      ->check(CLI::Range(0, 100));
  fuzz.add_option(
          "--feedback", options.feedback,
          fmt::format("Percent of the other programs that are edits of ones that did something new [{}]",
                      cli::usual_feedback_percent))
      ->check(CLI::Range(0, 100));
  fuzz.add_flag("--no-sift", options.unsifted,
                "On onednn, run every generated program, whatever its kernels");
  add_kernel_flag(fuzz, options)->excludes("--guided", "--feedback");
  add_report_flags(fuzz, options);
  add_strict_flag(fuzz, options);
  add_baseline_flag(fuzz, options);
  fuzz.get_option("--out")->description("The campaign's folder [layoutfuzz-out/campaign]");
  fuzz.get_option("--isa")->description("The highest instruction set that oneDNN may use [each in turn]");
  fuzz.get_option("--threads")
      ->description("oneDNN's threads in each job [1 to 4 in turn, and on onednn 9 too]");

  CLI::App& replay = command("replay", "Run programs, folders of programs, or saved findings", cli::replay);
  replay.add_option("paths", options.paths)->required();
  add_report_flags(replay, options);
  add_strict_flag(replay, options);
  add_baseline_flag(replay, options);

  const char* const workload_help =
      "ONEDNN_VERBOSE logs or -, benchdnn batch files, programs, or folders of them";
  CLI::App& audit =
      command("audit", "Check the problems of your own model, from its log", cli::audit_workload);
  audit.add_option("paths", options.paths, workload_help)->required();
  add_time_flag(audit, options, "Then check their neighbours for so long");
  audit.add_option("--seed", options.seed, "Of the neighbours that are drawn [random]")
      ->transform(whole_number);
  add_driver_flag(audit, options);
  add_report_flags(audit, options);
  add_strict_flag(audit, options);
  add_baseline_flag(audit, options);
  audit.get_option("--subject")->description("What to test; see `list subjects` [onednn]");
  audit.get_option("--isa")->description("The highest instruction set that oneDNN may use [the log's]");
  audit.get_option("--library")->description("Use another oneDNN: a version, a prefix or system [the log's]");
  audit.get_option("--threads")->description("oneDNN's threads in each job [the log's]");
  audit.get_option("--strict")->description("Exit with 1 for a problem that was not checked");

  CLI::App& importer = command("import", "Write the problems of a log as programs", cli::import_workload);
  importer.add_option("paths", options.paths, workload_help)->required();
  importer.add_option("--out", options.out, "The folder for them")->required();
  add_driver_flag(importer, options);
  add_venue_flags(importer, options);
  add_limit_flags(importer, options);

  CLI::App& reduce =
      command("reduce", "Print the smallest program that still fails in the same way", cli::reduce);
  reduce.add_option("file", options.paths, "A program or a saved finding")->required()->expected(1);
  add_subject_flags(reduce, options);
  add_known_flag(reduce, options);
  reduce.get_option("--known")->description("Has no effect, and may stay from a `replay` command");

  CLI::App& generate = command("generate", "Print the programs of a seed", cli::generate);
  add_generator_flags(generate, options);
  add_programs_flag(generate, options, "How many [1]");
  generate.add_option("--subject", options.subject, "Whose programs");
  generate.add_option("--out", options.out, "Write one file each into this folder instead");

  CLI::App& score =
      command("score", "Measure how soon each injected fault is triggered and detected", cli::score);
  score.add_option("faults", options.paths, "Only these");
  score.add_option("--seeds", options.seeds, "How many, from --seed on")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  add_generator_flags(score, options);
  add_programs_flag(score, options, "After how many a fault counts as missed [100000]");
  add_subject_flags(score, options);
  add_job_flags(score, options);

  CLI::App& conform = command("conform", "Tell an adapter's own mistakes from findings", cli::conform);
  conform.add_option("--subject", options.subject, "Only this one [all]");
  add_timeout_flag(conform, options);

  CLI::App& repro =
      command("repro", "Print a reproducer that needs only oneDNN or PyTorch, or a bug report", cli::repro);
  repro.add_option("file", options.paths, "A program or a saved finding")->required()->expected(1);
  repro
      .add_option(
          "--as", options.format,
          "A C++ program, one that checks all memory, a benchdnn command, a Python script or a report")
      ->required()
      ->check(CLI::IsMember({"cpp", "cpp-full", "benchdnn", "python", "issue"}));
  repro.add_option("--releases", options.libraries, "For a report, also try these, each as for --library")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_subject_flags(repro, options);
  add_known_flag(repro, options);

  CLI::App& bisect = command("bisect", "Name the first oneDNN that has a finding", cli::bisect);
  bisect.add_option("file", options.paths, "A program or a saved finding")
      ->required()
      ->expected(1)
      ->allow_extra_args(false);
  bisect.add_option("libraries", options.libraries, "The oldest first, each as for --library")->required();
  add_subject_flags(bisect, options);
  for (const char* flag : {"--library", "--subject", "--inject", "--reduce-time"})
    bisect.remove_option(bisect.get_option(flag));
  add_json_flag(bisect, options);

  CLI::App& report = command("report", "Report on the folders that runs have left", cli::report);
  report.add_option("folders", options.paths)->required();
  report.add_option("--html", options.html, "Write one self-contained page to this file");
  report.add_option("--junit", options.junit, "Write JUnit XML to this file");
  add_json_flag(report, options);
  add_baseline_flag(report, options);

  CLI::App& compare = command("compare", "Find what changed between two oneDNN releases", cli::compare);
  compare
      .add_option("builds", options.paths,
                  "The old and the new: each as for --library, or a build of this program")
      ->required()
      ->expected(2);
  add_time_flag(compare, options, "How long");
  add_generator_flags(compare, options);
  add_report_flags(compare, options);
  compare
      .add_option("--workload", options.workload,
                  "Compare on what `audit` takes, and with --time on its neighbours; may be repeated")
      ->allow_extra_args(false)
      ->excludes("--ops");
  add_baseline_flag(compare, options);
  compare.get_option("--baseline")
      ->description("Accept the problems that the run in this folder did not check either");
  compare.remove_option(compare.get_option("--library"));
  compare.get_option("--time")->description("How long to fuzz, as in 90, 30s, 10m, 8h or 1h30m [60s]");
  compare.get_option("--subject")->description("What to test; see `list subjects` [onednn]");

  CLI::App& list = command("list", "List operators, subjects, faults or known bugs", cli::list);
  list.add_option("topic", options.topic)
      ->required()
      ->check(CLI::IsMember({"ops", "subjects", "faults", "known"}));
  list.add_option("--subject", options.subject, "Whose operators or faults");
  add_known_flag(list, options);
  list.add_flag("--json", options.json, "Print the known bugs as JSON");
  list.add_flag("--markdown", options.markdown, "Print them as tables of causes")->excludes("--json");
  add_filter_flags(list, options);

  CLI::App& explain = command("explain", "Tell the story of one known bug", cli::explain);
  explain.add_option("name", options.topic, "Of a bug or a cause; see `list known`")->required();
  add_known_flag(explain, options);
  add_json_flag(explain, options);

  CLI::App& manual = *app.add_subcommand("manual", "Print the man page, or the completion for bash");
  manual.add_option("form", options.topic)->required()->check(CLI::IsMember({"man", "bash"}));

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (manual.parsed()) {
    fmt::print("{}", options.topic == "man" ? cli::man_page(app) : cli::bash_completion(app));
    return 0;
  }
  if (options.baseline) context.baseline = load_baseline(*options.baseline);
  return chosen(context);
}

}  // namespace

int run_command_line(int argc, char** argv, const std::vector<SubjectType>& subjects) {
  name_program(argv[0]);
  return run_main(argc, argv, subjects,
                  [&](const std::vector<SubjectType>& checked) { return dispatch(argc, argv, checked); });
}

}  // namespace layoutfuzz
