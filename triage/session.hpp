#pragma once

#include <deque>

#include "triage/finding_store.hpp"
#include "triage/known/recognize.hpp"

namespace layoutfuzz {

using Instant = std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double>>;

struct TriageOptions {
  double reduce_seconds = ReduceOptions().seconds;
  Limits limits;

  /// The subjects that a new finding is also tried on, to say whose bug it is.
  std::vector<const SubjectType*> others;

  Instant deadline = Instant::max();  ///< at which any reduction gives the best so far

  /// Else a known bug is filed as it was met, without its unrelated steps: the list has a short program of
  /// it.
  bool reduces_known = true;
};

/// A program that has just failed, before anything was done about it.
struct Failed {
  Program program;
  Guard guard = Guard::end;
  Origin origin;
  Failure failure;
};

/// What became of a program that the user gave. A hang that does not repeat has no finding.
struct Replayed {
  Outcome outcome;
  std::optional<Finding> finding;
};

/// Runs programs on one worker, and turns their failures into findings. For one thread.
class Session {
 public:
  Session(Setup setup, FindingStore& store, KnownBugs& known, TriageOptions options = {});

  /// Runs the programs of a batch, which it takes off up to the first that fails, and triages that. True if
  /// none does.
  bool test(Batch& batch);

  /// The parts of `test`, for a caller that reduces later. `run` runs and counts a program. A `timeout` of 0
  /// is the setup's.
  Outcome run(const Program& program, Guard guard, double timeout = 0);
  std::optional<Failed> run(Batch& batch, double timeout = 0);

  /// The failure that `run` has just given, as a fresh process repeats it: with earlier programs in front
  /// if it needs them.
  std::optional<Failing> isolate(const Failing& failing, Guard guard);

  /// Counts a failure for a finding that is recorded already, if it is that bug. That takes a few runs at
  /// most.
  std::optional<Finding> count_duplicate(const Failing& failing, Guard guard);

  /// Records a failure that `run` has just given, unless an earlier finding explains it. Gives either.
  std::optional<Finding> triage(const Failed& failed);

  /// Confirms, reduces and records a failure of the program `text`, and gives the finding. Nothing for a hang
  /// that does not repeat.
  std::optional<Finding> record(const Failing& failing, Guard guard, const std::string& text,
                                const Origin& origin);

  /// Of the program `text`, on this session's worker.
  FailureContext failure_context(const std::string& text, const Origin& origin) const;

  /// Runs a program that the user gave as `text`, with the guard pages at each end in turn if it is small.
  /// A failure is always reduced.
  Replayed replay(const Program& program, const std::string& text, const Origin& origin);

  /// Runs a program in a fresh process as `replay` does, and reduces it if it fails.
  std::optional<Confirmed> reduce(const Program& program);

  Worker& worker() { return worker_; }

 private:
  void remember(std::function<Program()> program);
  std::pair<Outcome, Guard> run_both_ends(const Program& program, State state);
  std::optional<Failing> run_fresh(const Program& program, Guard guard);
  std::optional<Failing> without_calls(const Program& program, Guard guard);
  std::optional<Failing> run_after_earlier(const Failing& failing, Guard guard);
  // Says which failures the reducer may move to.
  using Filter = std::function<bool(const Occurrence&)>;
  Occurrence occurrence(const Failing& failing, Guard guard) const;
  std::string signature_for(const KnownBug& bug) const;
  Confirmed confirm(const Failing& failing, Guard guard, const Filter& keeps = {});
  Confirmed confirm_at(const Failing& failing, Guard guard, const Filter& keeps);
  std::pair<Confirmed, const KnownBug*> investigate(Failing failing, Guard guard);
  void look_behind(const Failing& at_end, const std::string& text, const Origin& origin);
  void add_blame(Finding& finding, const Confirmed& confirmed) const;
  std::vector<Trial> trials(const Failing& failing, Guard guard);

  Worker worker_;
  Workers workers_;  // for experiments, which leave the caches of `worker_` as they are
  FindingStore& store_;
  KnownBugs& known_;
  TriageOptions options_;
  std::deque<std::function<Program()>> earlier_;  // what the worker's process has run, the latest last
};

}  // namespace layoutfuzz
