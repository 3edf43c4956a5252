#include "triage/known/recognize.hpp"

#include <algorithm>

#include "harness/language/edit.hpp"
#include "harness/worker/library.hpp"
#include "harness/worker/processor.hpp"
#include "triage/known/graph_trigger.hpp"
#include "triage/known/graph_words.hpp"
#include "triage/known/trigger.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_workers = 10;
// One step may have several known bugs at once. Beyond these limits it is reduced, which leaves one.
constexpr std::size_t most_bugs_in_a_step = 4;
constexpr int most_experiments = 40;

bool has_trigger(const Occurrence& seen, const std::string& term) {
  return term == threads_trigger ? seen.threads > 1 : without_trigger(seen.failing, term).had_trigger;
}

bool has_trigger(const Occurrence& seen, const KnownBug& bug) {
  return std::ranges::all_of(bug.trigger, [&](const std::string& term) { return has_trigger(seen, term); });
}

// Whether the last step of a program that passed would have shown a failure of that kind.
bool was_checked(const Outcome& outcome, const Program& program, FindingKind kind) {
  if (outcome.records.empty() || outcome.records.back().step + 1 != std::ssize(program.steps)) return true;
  const StepRecord& record = outcome.records.back();
  // A kernel's accesses are checked even where its result cannot be.
  if (kind != FindingKind::value && kind != FindingKind::range && kind != FindingKind::padding)
    return record.skipped.empty() || !record.kernel.empty();
  return record.skipped.empty() && !record.unchecked;
}

Experiment try_instead(const Program& program, int threads, const Occurrence& seen, Workers& workers) {
  using enum Experiment::Result;
  const Outcome outcome = workers.under(seen.isa, threads).run(program, seen.guard, State::forgotten);
  if (!outcome.failure) return {was_checked(outcome, program, seen.failing.failure.kind) ? passes : untried};
  if (outcome.failure->step + 1 != std::ssize(program.steps)) return {untried};
  return {fails, {{{program, *outcome.failure}, seen.guard, seen.isa, threads}}};
}

Experiment try_without(const std::string& term, const Occurrence& seen, Workers& workers) {
  using enum Experiment::Result;
  const int threads = term == threads_trigger ? 1 : seen.threads;
  for (const Scope scope : {Scope::narrow, Scope::broad, Scope::plain}) {
    const std::optional<Program> program =
        term == threads_trigger ? seen.failing.program : without_trigger(seen.failing, term, scope).program;
    if (!program) continue;
    if (Experiment tried = try_instead(*program, threads, seen, workers); tried.result != untried)
      return tried;
  }
  return {untried};
}

Experiment try_without_trigger(const KnownBug& bug, const Occurrence& seen, Workers& workers) {
  using enum Experiment::Result;
  if (!has_trigger(seen, bug)) return {no_trigger};
  Experiment all;
  for (const std::string& term : bug.trigger) {
    Experiment one = try_without(term, seen, workers);
    if (one.result == untried) return one;
    if (one.result == fails) all.remains.push_back(std::move(one.remains[0]));
  }
  if (!all.remains.empty()) all.result = fails;
  return all;
}

// Whether one of the bug's lines holds, as far as it is about those topics.
bool resembles(const KnownBug& bug, const Features& words, const std::vector<std::string>& topics) {
  return bug.matches.empty() || std::ranges::any_of(bug.matches, [&](const Terms& line) {
           return all_hold(terms_about(line, topics), words);
         });
}

bool has_line_for(const KnownBug& bug, const Features& words) {
  return std::ranges::any_of(bug.matches, [&](const Terms& line) { return all_hold(line, words); });
}

bool is_inherited_blindly(const KnownBug& bug, const Setup& setup) {
  return bug.subject == bare_subject && setup.subject->name == graph_subject;
}

bool has_step_of(const KnownBug& bug, const std::string& family) {
  return std::ranges::any_of(bug.program.steps, [&](const Step& step) { return step.op->family == family; });
}

// Those that the subject can have, as it meets them.
std::vector<KnownBug> suited_to(const Setup& setup, std::vector<KnownBug> bugs) {
  std::erase_if(bugs, [&](const KnownBug& bug) {
    return !is_of_subject(bug, *setup.subject) ||
           (bug.needs_threadpool && !Processor::of(setup).has_threadpool());
  });
  // The Graph API runs the primitives, but does not tell their kernels.
  for (KnownBug& bug : bugs) {
    if (!is_inherited_blindly(bug, setup)) continue;
    for (Terms& line : bug.matches)
      std::erase_if(line, [](const std::string& term) { return !terms_about({term}, {"kernel="}).empty(); });
  }
  // Late tasks break many kernels, and so would the controls of other bugs.
  for (KnownBug& bug : bugs) {
    if (bug.subject != bare_subject || bug.needs_threadpool || !Processor::of(setup).has_threadpool())
      continue;
    if (Step& step = bug.program.steps.back(); step.op->computes()) step.set_word("threadpool", "prompt");
  }
  // Two architectures may make one mistake, each in a kernel of its own.
  std::stable_partition(bugs.begin(), bugs.end(),
                        [&](const KnownBug& bug) { return is_of_architecture(bug, setup); });
  return bugs;
}

std::string newest_release_in(const std::vector<KnownBug>& bugs) {
  std::string newest;
  for (const KnownBug& bug : bugs) {
    for (const std::string& release : bug.releases) {
      if (Release(release) > Release(newest)) newest = release;
    }
  }
  return newest;
}

}  // namespace

Worker& Workers::under(const std::string& isa, int threads) {
  if (const auto found = workers_.find({isa, threads}); found != workers_.end()) return found->second;
  if (workers_.size() == most_workers) workers_.clear();
  Setup setup = setup_;
  setup.isa = isa;
  setup.threads = threads;
  return workers_.try_emplace({isa, threads}, std::move(setup)).first->second;
}

KnownBugs::KnownBugs(Setup setup, const KnownList& bugs)
    : setup_(std::move(setup)),
      bugs_(std::async(std::launch::deferred, [this, bugs] { return suited_to(setup_, bugs.get()); })) {}

KnownBugs::KnownBugs(std::vector<KnownBug> bugs, Setup setup)
    : setup_(std::move(setup)),
      bugs_(std::async(std::launch::deferred, suited_to, setup_, std::move(bugs))) {}

Features KnownBugs::words_of(const Occurrence& seen) const {
  return words_of_failure(seen.failing, seen.isa.empty() ? Processor::of(setup_).best() : seen.isa,
                          seen.threads);
}

bool KnownBugs::InnerStep::may_have(const KnownBug& bug) const {
  return !bug.trigger.empty() && !bug.program.steps.back().op->is_call() &&
         resembles(bug, words, {"op=", "family="}) && has_trigger(alone, bug);
}

std::vector<KnownBugs::InnerStep> KnownBugs::steps_inside(const Occurrence& seen) const {
  std::vector<InnerStep> all;
  const Offer& offer = setup_.subject->offer;
  // Any other subject's failure is tried without its calls first.
  if (!seen.failing.step().op->is_call() || !offers(offer, Extension::graphs) || offer.single_kernels)
    return all;
  const Program flat = with_body_inlined(seen.failing.program);
  for (int place = seen.failing.failure.step; place < std::ssize(flat.steps); ++place) {
    if (!flat.steps[place].op->computes()) continue;
    const Failing alone(flat, {.step = place});
    all.push_back({{alone, seen.guard, seen.isa, seen.threads}, words_of_step(alone.program)});
  }
  return all;
}

bool KnownBugs::fits(const KnownBug& bug, const Occurrence& seen) const {
  return (has_line_for(bug, words_of(seen)) && has_trigger(seen, bug)) || may_lie_inside(bug, seen);
}

bool KnownBugs::may_lie_inside(const KnownBug& bug, const Occurrence& seen) const {
  return std::ranges::any_of(steps_inside(seen), [&](const InnerStep& step) { return step.may_have(bug); });
}

Experiment KnownBugs::experiment(const KnownBug& bug, const Occurrence& seen, Workers& workers) const {
  if (may_lie_inside(bug, seen)) {
    Experiment inside = try_without_step(bug, seen, workers);
    if (inside.result != Experiment::Result::no_trigger || !has_line_for(bug, words_of(seen))) return inside;
  }
  return try_without_trigger(bug, seen, workers);
}

Experiment KnownBugs::try_without_step(const KnownBug& bug, const Occurrence& seen, Workers& workers) const {
  using enum Experiment::Result;
  const Program flat = with_body_inlined(seen.failing.program);
  const std::optional<Failure> failure =
      workers.under(seen.isa, seen.threads).run(flat, seen.guard, State::forgotten).failure;
  const int place = failure ? failure->step - seen.failing.failure.step : -1;
  if (place < 0 || place >= std::ssize(seen.failing.step().graph->steps)) return {no_trigger};
  const Occurrence alone{{flat, *failure}, seen.guard, seen.isa, seen.threads};
  if (!has_line_for(bug, words_of(alone))) return {no_trigger};
  Experiment of_step = try_without_trigger(bug, alone, workers);
  if (of_step.result == untried || of_step.result == no_trigger) return of_step;
  Program rest = seen.failing.program;
  cut_from_graph(rest, {static_cast<std::size_t>(place)});
  const std::optional<Program> valid = repaired(std::move(rest), {});
  Experiment of_graph = valid ? try_instead(*valid, seen.threads, seen, workers) : Experiment{untried};
  if (of_graph.result != fails) return of_graph.result == passes ? of_step : of_graph;
  of_step.remains.push_back(std::move(of_graph.remains[0]));
  return {fails, std::move(of_step.remains)};
}

bool KnownBugs::may_explain(const Failing& failing) const {
  const Features words = words_of_failure(failing, "", 1);
  return std::ranges::any_of(bugs(), [&](const KnownBug& bug) {
    return bug.matches.empty() ? has_step_of(bug, failing.step().op->family)
                               : resembles(bug, words, {"kind=", "family=", "op="});
  });
}

// One step may have the triggers of several bugs. That whose own program is most like it comes first.
std::vector<const KnownBug*> KnownBugs::candidates_for(const Occurrence& seen) const {
  const Features words = words_of(seen);
  std::multimap<double, const KnownBug*, std::greater<>> by_likeness;
  for (const KnownBug& bug : bugs()) {
    if (bug.trigger.empty() || !has_line_for(bug, words)) continue;
    const Features own = words_of_step(bug.program);
    const auto shared = static_cast<double>(
        std::ranges::count_if(own, [&](const std::string& word) { return words.contains(word); }));
    by_likeness.emplace(shared / (static_cast<double>(own.size() + words.size()) - shared), &bug);
  }
  std::vector<const KnownBug*> all;
  // A step runs alone much sooner than a graph is compiled.
  for (const InnerStep& step : steps_inside(seen)) {
    for (const KnownBug& bug : bugs()) {
      if (step.may_have(bug) && !has_line_for(bug, words) && std::ranges::count(all, &bug) == 0)
        all.push_back(&bug);
    }
  }
  for (const auto& [likeness, bug] : by_likeness) all.push_back(bug);
  return all;
}

const KnownBug* KnownBugs::recognize(const Occurrence& seen, Workers& workers) {
  // A hang is too slow to repeat twice.
  if (bugs().empty() || seen.failing.failure.kind == FindingKind::hang || candidates_for(seen).empty())
    return nullptr;
  // That a changed program passes says nothing unless this one fails again.
  const Program program = without_unrelated(seen.failing.program);
  const std::optional<Failure> again =
      workers.under(seen.isa, seen.threads).run(program, seen.guard, State::forgotten).failure;
  if (!again || again->step + 1 != std::ssize(program.steps)) return nullptr;
  int budget = most_experiments;
  return by_trigger({{program, *again}, seen.guard, seen.isa, seen.threads}, workers, {}, budget);
}

const KnownBug* KnownBugs::explain(const Occurrence& seen, Workers& workers) {
  if (bugs().empty()) return nullptr;
  int budget = most_experiments;
  if (const KnownBug* bug = by_trigger(seen, workers, {}, budget)) return bug;
  const auto found = std::ranges::find_if(
      bugs(), [&](const KnownBug& bug) { return bug.trigger.empty() && by_features(bug, seen, workers); });
  return found != bugs().end() ? &*found : nullptr;
}

const KnownBug* KnownBugs::explain(const Finding& finding) {
  Workers workers(setup_);
  return explain(
      {failing_of(finding), finding.guard, isa_or_best(setup_, finding.cap()), finding.environment.threads},
      workers);
}

// A bug whose trigger alone makes the step fail comes before one that leaves another bug behind.
const KnownBug* KnownBugs::by_trigger(const Occurrence& seen, Workers& workers,
                                      std::vector<const KnownBug*> taken_away, int& budget) {
  std::vector<std::pair<const KnownBug*, std::vector<Occurrence>>> partial;
  for (const KnownBug* candidate : candidates_for(seen)) {
    const KnownBug& bug = *candidate;
    if (std::ranges::count(taken_away, &bug) > 0 ||
        is_mended_in(bug, workers.under(seen.isa, seen.threads).environment()))
      continue;
    Experiment tried = experiment(bug, seen, workers);
    if (tried.result == Experiment::Result::no_trigger) continue;
    if (--budget < 0) return nullptr;
    if (tried.result == Experiment::Result::passes && is_in_force(bug, seen, workers)) return &bug;
    if (tried.result == Experiment::Result::fails) partial.emplace_back(&bug, std::move(tried.remains));
  }
  taken_away.emplace_back();
  if (taken_away.size() == most_bugs_in_a_step) return nullptr;
  for (const auto& [bug, remains] : partial) {
    taken_away.back() = bug;
    const auto is_known = [&](const Occurrence& rest) {
      return by_trigger(rest, workers, taken_away, budget) != nullptr;
    };
    if (std::ranges::all_of(remains, is_known) && is_in_force(*bug, seen, workers)) return bug;
  }
  return nullptr;
}

// Nothing can be tried without a trigger, so the finding may need only what the bug is said to need.
bool KnownBugs::by_features(const KnownBug& bug, const Occurrence& seen, Workers& workers) {
  const FailureKey key = key_of(seen.failing);
  const Features words = words_of(seen);
  if (bug.matches.empty() ? !has_step_of(bug, key.family) : !has_line_for(bug, words)) return false;
  const auto is_named = [&](const std::string& feature) {
    return std::ranges::any_of(bug.matches, [&](const Terms& line) {
      return all_hold(line, words) && std::ranges::any_of(line, [&](const std::string& term) {
               return !term.starts_with('!') && holds(term, {feature});
             });
    });
  };
  return std::ranges::any_of(
      conditions_for(bug, {seen.isa, seen.threads}), [&](const Conditions& conditions) {
        const std::optional<Occurrence>& own = status_of(bug, conditions, workers).failure;
        if (!own) return false;
        const FailureKey its = key_of(own->failing);
        return bug.matches.empty() ? its == key
                                   : std::ranges::all_of(key.features, [&](const std::string& one) {
                                       return its.features.contains(one) || is_named(one);
                                     });
      });
}

const KnownBugs::Status& KnownBugs::status_of(const KnownBug& bug, const Conditions& conditions,
                                              Workers& workers) {
  std::unique_lock lock(mutex_);
  if (const auto found = statuses_.find({&bug, conditions}); found != statuses_.end()) return found->second;
  lock.unlock();
  Worker& worker = workers.under(conditions.first, conditions.second);
  const auto [outcome, guard] = worker.run_both_ends(bug.program, State::fresh);
  Status status{.tried = outcome.failure || has_tried(bug, outcome)};
  if (outcome.failure) {
    Occurrence own{{bug.program, *outcome.failure}, guard, conditions.first, conditions.second};
    const Test test = [&](const Program& program) {
      return worker.run(program, own.guard, State::forgotten).failure;
    };
    if (bug.trigger.empty())
      own.failing = reduce(own.failing, test, {setup_.subject->offer.kernel_identifies_bug});
    if (conditions == needs_here(bug) ||
        resembles(bug, words_of(own), {"op=", "family=", "kind=", "kernel="})) {
      status.control_passes = try_without_trigger(bug, own, workers).result == Experiment::Result::passes;
      status.failure = std::move(own);
    }
  }
  lock.lock();
  return statuses_.try_emplace({&bug, conditions}, std::move(status)).first->second;
}

// Nothing if the CPU lacks them.
std::optional<KnownBugs::Conditions> KnownBugs::needs_here(const KnownBug& bug) const {
  if (!can_show_here(bug, setup_)) return std::nullopt;
  return Conditions{bug.isa.empty() && bug.releases.empty() ? setup_.isa : isa_or_best(setup_, bug.isa),
                    bug.threads};
}

// A header tells what the program needed on one CPU. On another it may pass there, and fail elsewhere.
std::vector<KnownBugs::Conditions> KnownBugs::conditions_for(const KnownBug& bug,
                                                             const Conditions& also) const {
  std::vector<Conditions> all{also};
  if (const std::optional<Conditions> needs = needs_here(bug)) all.push_back(*needs);
  for (const std::string& isa : Processor::of(setup_).caps()) all.emplace_back(isa, bug.threads);
  return all;
}

bool KnownBugs::is_in_force(const KnownBug& bug, const Occurrence& seen, Workers& workers) {
  if (const std::lock_guard lock(mutex_); in_force_.contains(&bug)) return true;
  bool fails = false;
  for (const Conditions& conditions : conditions_for(bug, {seen.isa, seen.threads})) {
    const Status& status = status_of(bug, conditions, workers);
    fails = fails || status.failure;
    if (!status.control_passes) continue;
    const std::lock_guard lock(mutex_);
    return in_force_.insert(&bug), true;
  }
  // Where its program cannot be tried, the header is believed.
  const std::optional<Conditions> needs = needs_here(bug);
  return !fails && !is_inherited_blindly(bug, setup_) && !(needs && status_of(bug, *needs, workers).tried) &&
         is_of_architecture(bug, setup_) &&
         std::ranges::count(bug.releases, workers.under(seen.isa, seen.threads).environment().onednn) > 0;
}

std::vector<std::string> KnownBugs::no_longer_failing(const std::string& release,
                                                      const std::vector<std::string>& operators) {
  Workers workers(setup_);
  const std::string newest = newest_release_in(bugs());
  std::vector<std::string> names;
  for (const KnownBug& bug : bugs()) {
    if ((!bug.subject.empty() && bug.subject != setup_.subject->name) || is_vast(bug)) continue;
    const auto is_asked_for = [&](const Step& step) {
      return step.op->computes() && std::ranges::count(operators, step.op->name) > 0;
    };
    if (!operators.empty() && std::ranges::none_of(bug.program.steps, is_asked_for)) continue;
    const auto lists = [&](const std::string& one) { return std::ranges::count(bug.releases, one) > 0; };
    const bool expected =
        bug.releases.empty() || lists(release) || (lists(newest) && Release(release) > Release(newest));
    const std::optional<Conditions> needs = expected ? needs_here(bug) : std::nullopt;
    const auto fails = [&](const Conditions& conditions) {
      return status_of(bug, conditions, workers).failure.has_value();
    };
    if (needs && is_of_architecture(bug, setup_) && status_of(bug, *needs, workers).tried &&
        std::ranges::none_of(conditions_for(bug, *needs), fails))
      names.push_back(bug.name);
  }
  return names;
}

}  // namespace layoutfuzz
