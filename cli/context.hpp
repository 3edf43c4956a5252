#pragma once

#include <optional>

#include "fuzz/entry/entry.hpp"
#include "fuzz/search/series.hpp"
#include "harness/worker/needs.hpp"
#include "triage/session.hpp"
#include "triage/verdict.hpp"

namespace layoutfuzz::cli {

inline constexpr int most_threads = 1024;

/// docs/campaigns.md has the measurements behind these shares.
inline constexpr int usual_guided_percent = 10, usual_feedback_percent = 0;

/// The flags of all commands. One that is absent has its default, or the value that a saved finding has.
struct Options {
  std::vector<std::string> paths;
  std::optional<std::string> subject;
  std::optional<std::string> fault;
  std::optional<std::string> isa;
  std::optional<std::string> library;
  std::optional<std::string> cpu;
  std::optional<std::string> launcher;
  std::optional<int> threads;
  std::vector<std::string> operators;
  int jobs = 1;
  std::optional<std::string> out;
  bool json = false;
  std::vector<std::string> known{"builtin"};
  std::size_t max_findings = 0;  ///< 0 for no limit
  std::optional<std::uint64_t> seed;
  std::optional<Index> programs;
  double timeout = RunOptions().timeout;
  double reduce_seconds = ReduceOptions().seconds;
  double max_memory = Limits().memory / 0x1p20;  ///< MiB
  double max_work = Limits().work;
  std::string topic;                  ///< of `list`, `explain` and `manual`
  int seeds = 5;                      ///< of `score`
  std::optional<double> time;         ///< seconds
  std::optional<int> guided;          ///< percent, of `fuzz`
  std::optional<std::string> shard;   ///< of `fuzz`
  std::string format;                 ///< of `repro`
  std::optional<std::string> html;    ///< of `report`
  std::optional<std::string> junit;   ///< of `report`
  std::vector<std::string> workload;  ///< of `compare`
  std::string driver;                 ///< of benchdnn, for a batch file that names none
  bool strict = false;
  bool unsifted = false;
  std::optional<int> feedback;  ///< percent, of `fuzz`
  std::string kernel;
  std::optional<std::string> baseline;
  std::vector<std::string> libraries;  ///< of `bisect` and `repro`

  // Of `list known`.
  std::string op;
  std::string type;
  std::string release;
  std::string processor;
  std::string reach;
  bool markdown = false;
};

/// A program to replay, with the conditions to run it under.
struct Case {
  Program program;
  std::string text;
  Origin origin;
  Setup setup;
  Needs needs;              ///< its own, whatever the flags say
  bool lacks_isa = false;   ///< it needs an instruction set that is not to be had, and no flag names another
  std::optional<int> step;  ///< that a saved finding is about

  /// Why a run of it does not count as a check. Empty if it does.
  std::string why_not_checked(Outcome outcome) const;
};

/// What the commands share. Its functions throw `BadInput` for a flag or a file that is wrong.
struct Context {
  const std::vector<SubjectType>& subjects;
  Options options;
  Baseline baseline = {};  ///< of `--baseline`, as it was before the run

  /// `--library`, `--cpu` and `--launcher`.
  Venue venue() const;

  /// From the flags, and where they are silent from `saved`, if there is one.
  Setup setup(const Finding* saved = nullptr) const;

  /// The subject's, narrowed by `--ops`.
  Offer offer() const;

  /// That offer with `--kernel`, and with so many edits unless that flag needs more. It has no seed.
  Source source(int edited_percent) const;

  /// `--seed`, or one from the system's entropy, which then stays.
  std::uint64_t seed();

  Limits limits() const { return {options.max_memory * 0x1p20, options.max_work}; }
  TriageOptions triage() const;
  std::vector<KnownBug> known() const;
  fs::path out() const { return options.out.value_or("layoutfuzz-out"); }

  /// A program under its `# needs:`, or a saved finding under its conditions, unless a flag says otherwise.
  Case load(const fs::path& file) const;

  /// The one program or finding that the command's path names.
  fs::path only_input() const;
  Case load_one() const { return load(only_input()); }

  /// Where the text for a person goes. With `--json`, standard output is taken.
  std::FILE* prose() const { return options.json ? stderr : stdout; }

  /// Whether a finding fails the run, and is therefore shown in full.
  bool fails_on(const Finding& finding) const {
    return options.strict || (!finding.is_known() && !baseline.has(finding));
  }

  bool has_enough(const Ledger& ledger) const {
    return options.max_findings > 0 && ledger.new_findings() >= options.max_findings;
  }

  /// Those runs as one, with what the baseline has marked.
  Report report_on(std::vector<Run> runs) const;

  /// Prints the `json` or the `text`, and then the verdict. Gives the exit status.
  int conclude(const Verdict& verdict, const std::string& json, const std::string& text) const;
};

/// Calls `job(number)` on that many threads, and passes on the first exception. `stop` is set by then.
void run_jobs(int jobs, std::atomic<bool>& stop, const std::function<void(int)>& job);

// The commands. Each gives the exit status.
int replay(Context& context);
int audit_workload(Context& context);
int import_workload(Context& context);
int reduce(Context& context);
int check(Context& context);
int fuzz(Context& context);
int tour(Context& context);  ///< when no command is given
int generate(Context& context);
int score(Context& context);
int conform(Context& context);
int list(Context& context);
int list_known(Context& context);
int explain(Context& context);
int bisect(Context& context);
int repro(Context& context);
int report(Context& context);
int compare(Context& context);

}  // namespace layoutfuzz::cli
