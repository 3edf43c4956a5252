// The part of the auditor that takes what was recorded in PyTorch.
#include <algorithm>

#include <fmt/format.h>

#include "audit/auditor.hpp"
#include "audit/record/edits.hpp"
#include "audit/record/programs.hpp"
#include "triage/reproduce.hpp"

namespace layoutfuzz::audit {
namespace {

using imports::Entry;

// A longer one is no help on a terminal, and `repro` still prints it.
constexpr std::size_t most_script_bytes = 2500;

// The subjects that compile, each with what a user does to compile so. A later one compiles less.
struct Compiler {
  const char* subject;
  const char* remedy;
  const char* part;  // that the next lacks
};
constexpr std::array<Compiler, 3> compilers{
    {{"torch-frozen", "", "inductor's freezing"},
     {"torch-compile", "set torch._inductor.config.freezing = False", "inductor"},
     {"torch-aot", "pass backend=\"aot_eager\" to torch.compile", "AOTAutograd"}}};

// Null for a back end that no subject has.
const Compiler* compiler_of(const record::Region& region) {
  if (region.backend == "inductor") return &compilers[region.is_frozen ? 0 : 1];
  return region.backend == "aot_eager" ? &compilers[2] : nullptr;
}

// Says whose bug a recorded failure is, by what became of the primitives that oneDNN logged during it.
void blame(const record::Recorded& recorded, const std::vector<Audited>& all, Audited& failure) {
  Index untried = 0;
  for (const std::size_t place : recorded.primitives) {
    const Audited& primitive = all[place];
    const bool is_its_own = primitive.release == primitive.logged_release;
    untried += primitive.is_checked() && is_its_own ? 0 : 1;
    if (!primitive.fails() || !is_its_own) continue;
    failure.whose = fmt::format("the bug is oneDNN's: its {} fails without PyTorch too", primitive.title);
    if (failure.known_as.empty())
      std::tie(failure.known_as, failure.bug, failure.releases) =
          std::tie(primitive.known_as, primitive.bug, primitive.releases);
    return;
  }
  if (recorded.region) return;
  failure.whose =
      recorded.primitives.empty() ? "the bug is in PyTorch's own kernel: the call does not reach oneDNN"
      : untried > 0               ? fmt::format(
                                        "the bug is in PyTorch's kernel or in oneDNN, {} of whose primitives could not be "
                                                      "tried alone",
                                        untried)
                    : fmt::format("the bug is in PyTorch's kernel: oneDNN is right on the {} that it ran",
                                  counted(std::ssize(recorded.primitives), "primitive"));
}

// A region's calls count for the region, and as often as it ran.
void weigh(const std::vector<Entry>& entries, const Limits& limits, std::vector<Audited>& all) {
  std::vector<double> each(entries.size(), -1);  // the multiply-adds of a call that computes
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::shared_ptr<const record::Recorded>& recorded = entries[i].recorded;
    if (!recorded || !recorded->call || record::role_of(*recorded->call) != record::Role::computes) continue;
    each[i] = record::state(*recorded->call, limits).multiply_adds;
    all[i].calls = entries[i].runs;
    all[i].multiply_adds = each[i] * static_cast<double>(entries[i].runs);
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!entries[i].recorded || !entries[i].recorded->region) continue;
    for (const auto& [call, times] : entries[i].recorded->region->calls) {
      if (each[call] < 0) continue;
      all[i].calls += times * entries[i].runs;
      all[i].multiply_adds += each[call] * static_cast<double>(times * entries[i].runs);
    }
    if (!all[i].is_checked()) all[i].calls = std::max(all[i].calls, entries[i].runs);
  }
}

}  // namespace

Auditor::Site& Auditor::framework(const std::string& subject, const std::string& python) {
  const std::lock_guard lock(frameworks_mutex_);
  if (const auto known = frameworks_.find({subject, python}); known != frameworks_.end())
    return known->second;
  if (const auto known = unusable_.find({subject, python}); known != unusable_.end())
    throw imports::Unrunnable{known->second};
  Choices choices = choices_;
  choices.subject = subject;
  choices.fault.reset();
  choices.target = {};
  choices.target.python = python.empty() ? choices_.target.python : python;
  try {
    return frameworks_.try_emplace({subject, python}, choices.setup(), bugs_).first->second;
  } catch (const std::runtime_error& cause) {
    throw imports::Unrunnable{unusable_[{subject, python}] = cause.what()};
  }
}

void Auditor::check_call(Seat& seat, const Entry& entry, Audited& audited) {
  const record::AtenCall& call = *entry.recorded->call;
  audited.op = call.op;
  audited.title = record::title_of(call);
  if (record::role_of(call) != record::Role::computes) return;
  record::Stated stated = record::state(call, triage_.limits);
  audited.reason = stated.refusal;
  if (!stated.refusal.empty()) return;
  audited.notes = std::move(stated.notes);
  Site& site = site_of(entry);
  if (site.release != entry.recorded->release) {
    throw imports::Unrunnable{fmt::format("the command ran {}, but outside it {} imports {}",
                                          entry.recorded->release, entry.recorded->python, site.release)};
  }
  audited.release = site.release;
  run(session_in(seat, setup_for(entry, audited.notes), site), stated.program, {nullptr, &call}, audited);
  if (audited.result.passes() && audited.is_checked()) audited.reason = stated.stand_in;
}

// The reducer cannot change the sizes of a pinned call, and the known list has none. So the call itself
// shrinks first, and then gives way to the plain steps if those fail alike.
std::optional<Finding> Auditor::triage_call(Session& session, record::AtenCall call, Failed failed) {
  const FindingKind kind = failed.failure.kind;
  const auto take_if_it_fails = [&](Session& on, const Program& program) {
    const std::optional<Failure> failure = on.worker().run(program, failed.guard, State::forgotten).failure;
    // A write in place is to an argument of the graph, and to the result of the plain step.
    if (!failure ||
        (failure->kind != kind && (kind != FindingKind::argument || failure->kind != FindingKind::value)))
      return false;
    std::tie(failed.program, failed.failure) = std::tie(program, *failure);
    return true;
  };
  const Instant end = std::min<Instant>(
      triage_.deadline, Clock::now() + std::chrono::duration<double>(triage_.reduce_seconds / 2));
  for (bool has_shrunk = kind != FindingKind::hang; std::exchange(has_shrunk, false);) {
    for (const record::AtenCall& smaller : record::smaller_calls(call)) {
      if (Clock::now() > end) break;
      const record::Stated stated = record::state(smaller, triage_.limits);
      has_shrunk = stated.refusal.empty() && take_if_it_fails(session, stated.program);
      if (!has_shrunk) continue;
      call = smaller;
      break;
    }
  }
  const Program plain = record::unpinned(failed.program);
  if (!call.has_opaque_tensors()) {
    take_if_it_fails(session, plain);
    return session.triage(failed);
  }
  Setup setup = session.worker().setup();
  Site& site = framework("torch-mkldnn", setup.target.python);
  setup.subject = site.setup.subject;
  Session opaque(setup, store_, site.known, triage_);
  return (take_if_it_fails(opaque, plain) ? opaque : session).triage(failed);
}

std::string Auditor::script_of(const Finding& finding, Setup setup) {
  std::unique_lock lock(mutex_);
  if (const auto known = scripts_.find(finding.signature); known != scripts_.end()) return known->second;
  lock.unlock();
  setup.subject = framework(finding.subject, setup.target.python).setup.subject;
  std::string script;
  try {
    script =
        reproducer({.program = parse(finding.program), .setup = setup, .guard = finding.guard}, "python");
  } catch (const BadInput&) {  // as when it does not fail again
  }
  if (script.size() > most_script_bytes) script.clear();
  lock.lock();
  return scripts_[finding.signature] = script;
}

// The recorder has compared it already. If it is wrong, its graph may show that without the user's program.
void Auditor::check_region(const Entry& entry, Audited& audited) {
  const record::Region& region = *entry.recorded->region;
  audited.op = compiled_region;
  audited.title = record::title_of("a compiled region of", region.arguments);
  audited.threads = entry.conditions.threads;
  audited.reason = region.unchecked;
  if (!region.unchecked.empty()) return;
  audited.release = entry.recorded->release;
  audited.result = Result::pass();
  if (region.wrong.empty()) return;
  audited.result = region.is_aliasing                         ? FindingKind::aliasing
                   : region.wrong.starts_with("the argument") ? FindingKind::argument
                                                              : FindingKind::value;
  audited.symptom =
      fmt::format("{}{} {}", region.source.empty() ? "" : "in the region at " + region.source + ", ",
                  region.wrong, region.how);
  audited.signature = fmt::format("{} {} {}", compiled_region, region.backend, name_of(audited.result));
  audited.whose = "the bug is in PyTorch's compiler, with the back end " + region.backend;
  // Eager mode was the measure.
  const Trial eager{"leave this region to eager mode, as with torch.compiler.disable", Result::pass()};
  audited.trials = {eager};

  const Compiler* compiler = compiler_of(region);
  const std::optional<Program> program = record::state(region, triage_.limits);
  if (compiler == nullptr || !program) return;
  const auto setup_of = [&](const Compiler& one) {
    Setup setup = setup_for(entry, audited.notes);
    const Setup& own = framework(one.subject, entry.recorded->python).setup;
    std::tie(setup.subject, setup.timeout) = std::tie(own.subject, own.timeout);
    return setup;
  };
  Session session(setup_of(*compiler), store_, framework(compiler->subject, entry.recorded->python).known,
                  triage_);
  const Outcome outcome = session.run(*program, Guard::end);
  const std::optional<Finding> finding =
      outcome.failure ? session.triage({*program, Guard::end, {audited.place()}, *outcome.failure})
                      : std::nullopt;
  if (!finding) return;
  note_finding(*finding, audited);
  audited.program = print(*program);
  audited.script = script_of(*finding, session.worker().setup());
  audited.trials.clear();
  for (; compiler != &compilers.back(); ++compiler) {
    const Result result = result_of(*program, Worker(setup_of(compiler[1])).run(*program, Guard::end));
    audited.trials.push_back({compiler[1].remedy, result});
    if (!result.fails()) break;
  }
  if (audited.trials.empty() || !audited.trials.back().result.is_skipped())
    audited.whose = std::string("the bug is in PyTorch's compiler, in ") + compiler->part;
  audited.trials.push_back(eager);
}

void settle_recording(const std::vector<Entry>& entries, const Limits& limits, Workload& workload) {
  std::vector<Audited>& all = workload.problems;
  weigh(entries, limits, all);
  std::vector<bool> is_listed(entries.size(), true);
  std::map<std::string, Index> draws;
  std::map<std::size_t, bool> is_covered;  // of a primitive, whether all that it ran in was checked
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!entries[i].recorded) continue;
    const record::Recorded& recorded = *entries[i].recorded;
    if (all[i].fails()) blame(recorded, all, all[i]);
    for (const std::size_t primitive : recorded.primitives)
      is_covered.try_emplace(primitive, true).first->second &= all[i].is_checked();
    if (!recorded.call) continue;
    const record::Role role = record::role_of(*recorded.call);
    if (role == record::Role::draws && entries[i].runs > 0) draws[recorded.call->op] += entries[i].runs;
    // One that only a compiled region has is checked with the region.
    is_listed[i] = role == record::Role::computes && (entries[i].runs > 0 || all[i].is_checked());
  }
  Index covered = 0;
  for (const auto& [primitive, by_its_call] : is_covered) {
    is_listed[primitive] = all[primitive].is_checked() || all[primitive].fails() || !by_its_call;
    covered += is_listed[primitive] ? 0 : 1;
  }
  if (covered > 0)
    workload.notes.push_back(fmt::format("of oneDNN's log, {} could be checked only within PyTorch's calls",
                                         counted(covered, "problem")));
  std::vector<std::string> drawing;
  for (const auto& [op, calls] : draws) drawing.push_back(fmt::format("{} ({})", op, counted(calls, "call")));
  if (!drawing.empty())
    workload.notes.push_back(fmt::format("random numbers have no one right value, so these do not count: {}",
                                         fmt::join(drawing, ", ")));

  // What the user wrote comes before what oneDNN made of it.
  std::vector<Audited> listed;
  for (const bool recorded : {true, false}) {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (is_listed[i] && (entries[i].recorded != nullptr) == recorded) listed.push_back(std::move(all[i]));
    }
  }
  all = std::move(listed);
}

}  // namespace layoutfuzz::audit
