#include "triage/session.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"
#include "harness/worker/cpus.hpp"
#include "harness/worker/processor.hpp"
#include "harness/worker/variables.hpp"
#include "triage/blame.hpp"
#include "triage/reduce/fuse.hpp"

namespace layoutfuzz {
namespace {

constexpr int fresh_runs = 3;
// Of one failure, each of which ended in a known bug that is not all there is to it.
constexpr int most_reductions = 6;

// About as many as leave something in a cache of 1024 primitives, and fit one program.
constexpr std::size_t remembered_programs = 300;

// Once a hang is confirmed, smaller programs get this share of the timeout.
constexpr double hang_share = 0.05;

Result result_of(const Outcome& outcome, const Failing& failing) {
  if (outcome.failure) return outcome.failure->kind;
  const auto skipped = [&](const StepRecord& record) {
    return record.step == failing.failure.step && !record.skipped.empty();
  };
  return std::any_of(outcome.records.begin(), outcome.records.end(), skipped) ? Result::skip()
                                                                              : Result::pass();
}

// A stray access that spoils values or a canary while the guard pages are at the start hits one at the end.
bool shows_the_same(const Failing& at_end, const Failing& at_start, bool by_kernel) {
  using enum FindingKind;
  Failing stray = at_start;
  for (const FindingKind kind : {value, bystander, padding, range, crash}) {
    if (at_start.failure.kind == kind) stray.failure.kind = out_of_bounds;
  }
  return fails_alike(at_end, at_start, by_kernel) || fails_alike(at_end, stray, by_kernel);
}

}  // namespace

Session::Session(Setup setup, FindingStore& store, KnownBugs& known, TriageOptions options)
    : worker_(setup), workers_(std::move(setup)), store_(store), known_(known), options_(std::move(options)) {
  note_ignored_variables(worker_.setup());
  options_.reduce_seconds *= worker_.setup().subject->offer.cost;
}

bool Session::test(Batch& batch) {
  const std::optional<Failed> failed = run(batch);
  if (failed) triage(*failed);
  return !failed;
}

std::optional<Finding> Session::triage(const Failed& failed) {
  const Failing failing(failed.program, failed.failure);
  if (std::optional<Finding> earlier = count_duplicate(failing, failed.guard)) return earlier;
  return record(failing, failed.guard, print(failed.program), failed.origin);
}

Occurrence Session::occurrence(const Failing& failing, Guard guard) const {
  return {failing, guard, worker_.setup().isa, worker_.setup().threads};
}

std::string Session::signature_for(const KnownBug& bug) const {
  const Setup& setup = worker_.setup();
  return signature_of({.subject = setup.subject->name, .fault = setup.fault, .known_as = bug.name}, false);
}

std::optional<Finding> Session::count_duplicate(const Failing& failing, Guard guard) {
  if (const KnownBug* bug = known_.recognize(occurrence(failing, guard), workers_))
    return store_.count_again(signature_for(*bug));
  return store_.count_duplicate(failing, worker_.setup().subject->offer.kernel_identifies_bug);
}

Outcome Session::run(const Program& program, Guard guard, double timeout) {
  Outcome outcome = worker_.run(program, guard, State::kept, timeout);
  store_.count(program, outcome);
  if (!outcome.failure) remember([program] { return program; });
  return outcome;
}

std::optional<Failed> Session::run(Batch& batch, double timeout) {
  const Batch::Maker make = batch.maker();
  const auto count = [&](const Tally& tally, Index taken) {
    store_.count(tally);
    for (Index i = 0; i < taken; ++i) remember([make, index = batch.indices[i]] { return make(index); });
  };
  const std::optional<Outcome> outcome = worker_.run(batch, count, timeout);
  if (!outcome) return std::nullopt;
  const std::uint64_t index = batch.indices.front();
  batch.indices.pop_front();
  const std::optional<std::uint64_t> seed = batch.seed_of(index);
  const Origin origin = seed ? Origin{"", seed, index} : Origin();
  Failed failed{make(index), guard_for(index), origin, *outcome->failure};
  store_.count(failed.program, *outcome);
  return failed;
}

void Session::remember(std::function<Program()> program) {
  if (earlier_.size() == remembered_programs) earlier_.pop_front();
  earlier_.push_back(std::move(program));
}

std::optional<Failing> Session::isolate(const Failing& failing, Guard guard) {
  std::optional<Failing> repeated;
  for (int run = 0; run < fresh_runs && !repeated; ++run) repeated = run_fresh(failing.program, guard);
  if (!repeated) repeated = run_after_earlier(failing, guard);
  earlier_.clear();
  return repeated;
}

std::pair<Outcome, Guard> Session::run_both_ends(const Program& program, State state) {
  std::pair<Outcome, Guard> last = worker_.run_both_ends(program, state);
  if (last.first.failure && last.second == Guard::start) remember([program] { return program; });
  return last;
}

Replayed Session::replay(const Program& program, const std::string& text, const Origin& origin) {
  auto [outcome, guard] = run_both_ends(program, State::forgotten);
  std::optional<Finding> finding;
  if (outcome.failure) finding = record({program, *outcome.failure}, guard, text, origin);
  // A hang that was dismissed has left the rest of the program unchecked.
  if (outcome.failure && !finding) {
    std::tie(outcome, guard) = run_both_ends(program, State::fresh);
    if (outcome.failure) finding = record({program, *outcome.failure}, guard, text, origin);
  }
  store_.count(program, outcome);
  if (finding && finding->is_known() && guard == Guard::end && outcome.failure->kind != FindingKind::hang)
    look_behind({program, *outcome.failure}, text, origin);
  return {std::move(outcome), std::move(finding)};
}

// A known bug at one end must not hide what a campaign has found at the other.
void Session::look_behind(const Failing& at_end, const std::string& text, const Origin& origin) {
  const std::optional<Failing> at_start = run_fresh(at_end.program, Guard::start);
  if (at_start && !shows_the_same(at_end, *at_start, worker_.setup().subject->offer.kernel_identifies_bug))
    record(*at_start, Guard::start, text, origin);
}

std::optional<Confirmed> Session::reduce(const Program& program) {
  const auto [outcome, guard] = run_both_ends(program, State::fresh);
  return outcome.failure ? std::optional(confirm({program, *outcome.failure}, guard)) : std::nullopt;
}

std::optional<Failing> Session::run_fresh(const Program& program, Guard guard) {
  const std::optional<Failure> failure = worker_.run(program, guard, State::fresh).failure;
  return failure ? std::optional(Failing(program, *failure)) : std::nullopt;
}

// Caches carry state, so the programs before it may be part of the bug: more and more of them go in front.
std::optional<Failing> Session::run_after_earlier(const Failing& failing, Guard guard) {
  for (std::size_t taken = 0; taken < earlier_.size();) {
    taken = std::min(4 * taken + 2, earlier_.size());
    Program joined;
    for (std::size_t i = earlier_.size() - taken; i < earlier_.size(); ++i)
      append_renamed(joined, earlier_[i](), fmt::format("p{}_", i), true);
    append_renamed(joined, failing.program, "", false);
    if (joined.steps.size() > max_steps || print(joined).size() > max_program_bytes) break;
    if (auto found = run_fresh(joined, guard)) return found;
  }
  return std::nullopt;
}

// `replay` tries the end first, and must come to the same finding. A guard page also needs less than a canary
// does: a kernel that copies past both its buffers overwrites one canary with another, unless it has a
// post-op.
Confirmed Session::confirm(const Failing& failing, Guard guard, const Filter& keeps) {
  Confirmed confirmed = confirm_at(failing, guard, keeps);
  if (guard == Guard::end || confirmed.reproduced == 0 || confirmed.failing.failure.kind == FindingKind::hang)
    return confirmed;
  const std::optional<Failing> at_end = run_fresh(confirmed.failing.program, Guard::end);
  if (!at_end ||
      !shows_the_same(*at_end, confirmed.failing, worker_.setup().subject->offer.kernel_identifies_bug) ||
      (keeps && !keeps(occurrence(*at_end, Guard::end))))
    return confirmed;
  Confirmed further = confirm_at(*at_end, Guard::end, keeps);
  return further.reproduced > 0 ? std::move(further) : std::move(confirmed);
}

Confirmed Session::confirm_at(const Failing& failing, Guard guard, const Filter& keeps) {
  const std::optional<Failing> repeated = isolate(failing, guard);
  if (!repeated) return {failing, guard, 0, fresh_runs};

  const bool by_kernel = worker_.setup().subject->offer.kernel_identifies_bug,
             hangs = repeated->failure.kind == FindingKind::hang;
  const double timeout = hangs ? hang_share * worker_.setup().timeout : 0;
  const int attempts = hangs ? 1 : fresh_runs;
  // One process for all candidates is much faster. If its state misled the search, each gets its own.
  for (const State state : {State::forgotten, State::fresh}) {
    const Test test = [&](const Program& program) {
      std::optional<Failure> failure = worker_.run(program, guard, state, timeout).failure;
      if (failure && keeps && !keeps(occurrence({program, *failure}, guard))) failure.reset();
      return failure;
    };
    const double seconds = std::clamp((options_.deadline - std::chrono::steady_clock::now()).count(), 0.0,
                                      options_.reduce_seconds);
    Confirmed confirmed{
        layoutfuzz::reduce(*repeated, test,
                           {by_kernel, seconds, options_.limits, &worker_.setup().subject->offer}),
        guard, 0, attempts};
    for (int run = 0; run < attempts; ++run) {
      const std::optional<Failing> again = run_fresh(confirmed.failing.program, guard);
      if (!again || !fails_alike(*again, confirmed.failing, by_kernel)) continue;
      ++confirmed.reproduced;
      confirmed.failing = *again;
    }
    if (confirmed.reproduced == attempts || (confirmed.reproduced > 0 && state == State::fresh))
      return confirmed;
  }
  return {*repeated, guard, 1, fresh_runs};
}

std::vector<Trial> Session::trials(const Failing& failing, Guard guard) {
  std::vector<Trial> all;
  const auto attempt = [&](const std::string& change, const Setup& setup) {
    all.push_back({change, result_of(Worker(setup).run(failing.program, guard), failing)});
  };
  const Setup& own = worker_.setup();
  if (!own.fault.empty()) {
    Setup sound = own;
    sound.fault.clear();
    attempt("no fault", sound);
    return all;
  }
  if (failing.failure.kind == FindingKind::hang) return all;
  // These say whether the compiler is at fault, and which part of it.
  for (const std::string& stage : own.subject->offer.lesser_compilations) {
    const Program lesser = with_compilation(failing.program, stage);
    if (print(lesser) != print(failing.program))
      all.push_back({"compile=" + stage, result_of(Worker(own).run(lesser, guard), failing)});
  }
  // A framework does not tell which set it runs on.
  const bool is_untold = worker_.environment().isa.empty() && !own.target.python.empty();
  const std::string own_isa = is_untold ? Processor::of(own).best() : worker_.environment().isa;
  for (const std::string_view isa : {"avx512_core", "avx2", "avx", "sse41"}) {
    Setup lower = own;
    lower.isa = isa;
    if (Processor::of(own).is_below(isa, own_isa)) attempt("--isa " + lower.isa, lower);
  }
  if (own.threads > 1) {
    Setup single = own;
    single.threads = 1;
    attempt("--threads 1", single);
  }
  if (!own.target.cpu.empty()) {
    Setup other = own;
    other.isa.clear();
    for (const Cpu& cpu : cpus) {
      other.target.cpu = cpu.name;
      if (cpu.name != own.target.cpu) attempt("--cpu " + other.target.cpu, other);
    }
    other.target = {};
    other.executor.clear();
    attempt(fmt::format("oneDNN {} on {}", Worker::platform_of(other).onednn, host_architecture()), other);
  }
  // The other subjects run on the oneDNN that is linked.
  if (!own.target.is_linked()) return all;
  for (const SubjectType* subject : options_.others) {
    Setup other = own;
    other.subject = subject;
    other.target = {};
    if (subject != own.subject && subject->builds_on.empty()) attempt("--subject " + subject->name, other);
  }
  return all;
}

void Session::add_blame(Finding& finding, const Confirmed& confirmed) const {
  const Setup& own = worker_.setup();
  const auto bare = std::find_if(options_.others.begin(), options_.others.end(),
                                 [](const SubjectType* other) { return other->offer.single_kernels; });
  if (own.subject->offer.single_kernels || !own.target.python.empty() || bare == options_.others.end())
    return;
  finding.blame = blame(own, **bare, confirmed.failing.program, confirmed.guard, options_);
  // The program as it is written may not reach the primitive that it reached here.
  if (finding.blame && !finding.blame->program.empty())
    std::erase_if(finding.trials,
                  [&](const Trial& trial) { return trial.change == "--subject " + (*bare)->name; });
}

FailureContext Session::failure_context(const std::string& text, const Origin& origin) const {
  return {worker_.setup().subject->name, worker_.setup().fault, worker_.environment(), text, origin};
}

// The reducer may slip from a new bug to a known one that the program has as well, or that its own edits
// bring in. So the known bug must account for the failure as it was met. If not, the rest is reduced in its
// turn.
std::pair<Confirmed, const KnownBug*> Session::investigate(Failing failing, Guard guard) {
  std::vector<const KnownBug*> ruled_out;
  const Filter avoids_them = [&](const Occurrence& seen) {
    return std::ranges::none_of(ruled_out, [&](const KnownBug* bug) { return known_.fits(*bug, seen); });
  };
  for (int round = 0; round < most_reductions; ++round) {
    const Confirmed confirmed = confirm(failing, guard, avoids_them);
    const KnownBug* bug = known_.explain(occurrence(confirmed.failing, confirmed.guard), workers_);
    // What it took to fail may lie in earlier programs, which only the reduced one holds.
    if (bug == nullptr || bug->trigger.empty() || confirmed.reproduced == 0 ||
        failing.failure.kind == FindingKind::hang || !run_fresh(failing.program, guard))
      return {confirmed, bug};
    const Experiment tried = known_.experiment(*bug, occurrence(failing, guard), workers_);
    if (tried.result == Experiment::Result::passes || tried.result == Experiment::Result::untried)
      return {confirmed, bug};
    const auto is_news = [&](const Occurrence& rest) { return known_.recognize(rest, workers_) == nullptr; };
    const auto rest = std::ranges::find_if(tried.remains, is_news);
    if (tried.result == Experiment::Result::fails && rest == tried.remains.end()) return {confirmed, bug};
    if (rest != tried.remains.end() && rest->threads == worker_.setup().threads) failing = rest->failing;
    if (!known_.fits(*bug, occurrence(failing, guard))) ruled_out.push_back(bug);
  }
  return {confirm(failing, guard, [](const Occurrence& /*seen*/) { return false; }), nullptr};
}

// A subject without graphs has failed in one of a graph's steps, and a known bug is told by that step. One
// that fuses them into single kernels mostly fails on a step with post-ops too.
std::optional<Failing> Session::without_calls(const Program& program, Guard guard) {
  const Offer& offer = worker_.setup().subject->offer;
  const bool has_graphs = offers(offer, Extension::graphs);
  if (!program.has_calls() || (has_graphs && !offer.single_kernels)) return std::nullopt;
  std::optional<Failing> flat = run_fresh(inlined(program), guard);
  return flat || !has_graphs ? flat : run_fresh(with_fused_steps(inlined(program)), guard);
}

std::optional<Finding> Session::record(const Failing& failing, Guard guard, const std::string& text,
                                       const Origin& origin) {
  if (const std::optional<Failing> flat = without_calls(failing.program, guard))
    return record(*flat, guard, text, origin);
  const KnownBug* bug = known_.recognize(occurrence(failing, guard), workers_);
  if (std::optional<Finding> earlier =
          bug != nullptr ? store_.count_again(signature_for(*bug)) : std::nullopt)
    return earlier;
  const Filter stays_that_bug = [&](const Occurrence& seen) {
    return known_.fits(*bug, seen) && known_.explain(seen, workers_) == bug;
  };
  // The list has a short program of it, and each step towards another would take several compilations.
  const bool stays_whole = bug != nullptr && failing.step().op->is_call() &&
                           !worker_.setup().subject->offer.lesser_compilations.empty();
  const std::optional<Failing> as_met = stays_whole ? failing
                                        : bug != nullptr && !options_.reduces_known
                                            ? run_fresh(without_unrelated(failing.program), guard)
                                            : std::nullopt;
  const auto [confirmed, known] = as_met           ? std::pair(Confirmed{*as_met, guard, 1, 1}, bug)
                                  : bug != nullptr ? std::pair(confirm(failing, guard, stays_that_bug), bug)
                                                   : investigate(failing, guard);
  if (const auto flat = known == nullptr ? without_calls(confirmed.failing.program, guard) : std::nullopt)
    return record(*flat, guard, text, origin);
  Finding finding = finding_of(failure_context(text, origin), confirmed);
  if (is_passing_hang(finding)) {
    store_.dismiss(finding);
    return std::nullopt;
  }
  if (known != nullptr) attribute(finding, *known);
  finding.signature = signature_of(finding, worker_.setup().subject->offer.kernel_identifies_bug);
  if (confirmed.reproduced > 0 && !as_met && !store_.has(finding.signature)) {
    finding.trials = trials(confirmed.failing, confirmed.guard);
    add_blame(finding, confirmed);
  }
  // A bug with a trigger is told by experiment each time, unless that would take a timeout.
  const bool counts_duplicates =
      known == nullptr || known->trigger.empty() || failing.failure.kind == FindingKind::hang;
  // The features of one step say nothing of which graphs have it.
  const bool was_inlined = failing.step().op->is_call() && !confirmed.failing.step().op->is_call();
  store_.record(finding, counts_duplicates && !was_inlined ? &failing : nullptr);
  return finding;
}

}  // namespace layoutfuzz
