#pragma once

#include <map>
#include <mutex>

#include "triage/failure_context.hpp"
#include "triage/known/known.hpp"

namespace layoutfuzz {

/// A failure, and the conditions that it was seen under.
struct Occurrence {
  Failing failing;
  Guard guard = Guard::end;
  std::string isa;  ///< the cap, or empty for none
  int threads = 1;
};

/// The workers of one thread's experiments, each under other conditions.
class Workers {
 public:
  explicit Workers(Setup setup) : setup_(std::move(setup)) {}
  /// The reference holds until the next call.
  Worker& under(const std::string& isa, int threads);

 private:
  Setup setup_;
  std::map<std::pair<std::string, int>, Worker> workers_;
};

/// What a failing step does once a bug's trigger is taken away. Each term of the trigger is taken away alone.
struct Experiment {
  enum class Result {
    passes,      ///< without each term
    fails,       ///< without some term
    untried,     ///< without some term it is not valid, or the subject skips it
    no_trigger,  ///< it lacks some term
  };
  Result result = Result::passes;
  std::vector<Occurrence> remains = {};  ///< the edited programs that fail
};

/// Tells which known bug a failure is, by experiment. A bug with a trigger explains a failure that fits one
/// of its `# match:` lines, has the trigger, and without it passes or is another known bug. It explains
/// nothing unless its own program fails here, and its control passes: that program without the trigger. For
/// any thread.
class KnownBugs {
 public:
  KnownBugs(Setup setup, const KnownList& bugs);
  KnownBugs(std::vector<KnownBug> bugs, Setup setup);

  /// The bug that a failure is, however large its program. Null if it is none, or must be reduced to tell.
  const KnownBug* recognize(const Occurrence& seen, Workers& workers);

  /// The bug that a reduced failure is, or null. Bugs without a trigger explain only these.
  const KnownBug* explain(const Occurrence& seen, Workers& workers);
  const KnownBug* explain(const Finding& finding);

  /// Takes the bug's trigger away. If the bug is of one step and the failure of a graph, that step
  /// must fail by it on its own, and is what is taken away.
  Experiment experiment(const KnownBug& bug, const Occurrence& seen, Workers& workers) const;

  /// Whether a bug could explain a failure, for all that shows without running anything.
  bool fits(const KnownBug& bug, const Occurrence& seen) const;

  /// Whether some bug is about that operator and kind of failure, which reducing would leave as they are.
  bool may_explain(const Failing& failing) const;

  /// The bugs whose programs were tried here and pass, although they are listed for this release, or for the
  /// newest that the list knows where this one is newer still. With `operators`, only those of them.
  std::vector<std::string> no_longer_failing(const std::string& release,
                                             const std::vector<std::string>& operators = {});

 private:
  using Conditions = std::pair<std::string, int>;  // the cap and the threads

  // What a bug's own program does under some conditions.
  struct Status {
    bool tried = false;
    std::optional<Occurrence> failure;  // if it may be that bug; reduced, for a bug without a trigger
    bool control_passes = false;
  };

  // A step of a graph, as the last of a program that runs those steps one by one.
  struct InnerStep {
    Occurrence alone;
    Features words;
    bool may_have(const KnownBug& bug) const;
  };

  Features words_of(const Occurrence& seen) const;
  std::vector<InnerStep> steps_inside(const Occurrence& seen) const;
  bool may_lie_inside(const KnownBug& bug, const Occurrence& seen) const;
  Experiment try_without_step(const KnownBug& bug, const Occurrence& seen, Workers& workers) const;
  std::vector<const KnownBug*> candidates_for(const Occurrence& seen) const;
  const KnownBug* by_trigger(const Occurrence& seen, Workers& workers,
                             std::vector<const KnownBug*> taken_away, int& budget);
  bool by_features(const KnownBug& bug, const Occurrence& seen, Workers& workers);
  const Status& status_of(const KnownBug& bug, const Conditions& conditions, Workers& workers);
  std::optional<Conditions> needs_here(const KnownBug& bug) const;
  std::vector<Conditions> conditions_for(const KnownBug& bug, const Conditions& also) const;
  bool is_in_force(const KnownBug& bug, const Occurrence& seen, Workers& workers);

  const std::vector<KnownBug>& bugs() const { return bugs_.get(); }

  Setup setup_;
  KnownList bugs_;
  std::mutex mutex_;
  std::map<std::pair<const KnownBug*, Conditions>, Status> statuses_;
  std::set<const KnownBug*> in_force_;
};

}  // namespace layoutfuzz
