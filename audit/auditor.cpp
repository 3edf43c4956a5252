#include "audit/auditor.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "audit/record/programs.hpp"
#include "audit/remedies.hpp"
#include "harness/language/edit.hpp"
#include "harness/support/builds.hpp"
#include "harness/support/isas.hpp"
#include "harness/support/jobs.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz::audit {
namespace {

using imports::Description;
using imports::Entry;
using imports::Unrunnable;

// Threads decide how a kernel parts its work, so a small machine runs more than it has cores. With many more
// than this, a kernel's spinning barriers would look like a hang.
constexpr int most_threads_anywhere = 64;

// A neighbour may cost this many times its problem, or else this much.
constexpr double most_growth = 4, work_of_any_neighbour = 2e8;

// For reducing a neighbour that fails, and trying its remedies, once the time is up.
constexpr std::chrono::seconds grace_for_a_failure(2);

// The search ends early after so many rounds without a neighbour that is new.
constexpr std::size_t most_idle_rounds = 200;

// "matmul f32 1x512x128, f32 1x128x1 +add"
std::string title_of(const Program& program) {
  const Step& step = program.steps.back();
  const Checker checker = checker_after(program, program.steps.size());
  std::string title = step.op->name;
  for (std::size_t i = 0; i < std::min<std::size_t>(step.inputs.size(), 2); ++i) {
    const ArrayInfo& input = *checker.find(step.inputs[i]);
    title += fmt::format("{} {} {}", i > 0 ? "," : "", name_of(input.dtype), print(input.shape()));
  }
  for (const PostOp& post : step.posts) title += " +" + post.name;
  return title;
}

// Of a line that may become no program: its second field and its last, which are mostly the primitive and the
// sizes.
std::string title_of(const Entry& entry) {
  const std::string& text = entry.text;
  const std::size_t start = text.find(',') + 1;
  return text.substr(start, std::min<std::size_t>(text.find_first_of(", ", start) - start, 30)) + " " +
         text.substr(text.find_last_of(", ") + 1, 60);
}

// The release, with its runtime if that is the threadpool.
std::string build_of(const Setup& setup, const std::string& release) {
  return setup.target.library.ends_with(threadpool_suffix) ? release + std::string(threadpool_suffix)
                                                           : release;
}

bool is_mostly_left_out(const Program& program, const Outcome& outcome) {
  Checker checker = checker_after(program, program.steps.size() - 1);
  const Call call = checker.add(program.steps.back());
  Index elements = 0;
  for (const ArrayInfo* array : call.results.empty() ? call.inputs : call.results)
    elements += count(array->shape());
  return 2 * outcome.left_out > elements;
}

// Whether a kernel's name tells of an instruction set, or of a library for one, that the processor lacks.
bool is_foreign(const std::string& kernel, const Processor& processor) {
  const auto is_named = [&](const std::string& word) { return kernel.find(word) != std::string::npos; };
  const bool is_x64 = processor.architecture() == "x64";
  return std::ranges::any_of(processor.names(),
                             [&](const std::string& isa) { return is_named(isa) && !processor.has(isa); }) ||
         (is_x64 ? is_named("acl") || is_named("sve") || is_named("asimd")
                 : is_named("avx") || is_named("sse41"));
}

}  // namespace

Summary check_workload(const Choices& choices, const imports::Inventory& inventory, double seconds,
                       std::uint64_t seed, FindingStore& store) {
  return Auditor(choices, inventory, store).check(seconds, seed);
}

Auditor::Auditor(const Choices& choices, const imports::Inventory& inventory, FindingStore& store)
    : entries_(inventory.entries),
      store_(store),
      choices_(choices),
      workload_{.notes = inventory.notes, .doubts = inventory.doubts, .is_recorded = inventory.is_recorded} {
  const Setup& own = sites_.try_emplace("", choices.setup(), bugs_).first->second.setup;
  const char* keep = std::getenv(keep_onednn_variable);  // NOLINT(concurrency-mt-unsafe)
  // Only the bare subject can run on another oneDNN, so any other subject is a choice of the linked one.
  keeps_release_ =
      !own.target.library.empty() || (keep != nullptr && *keep != '\0') || own.subject->name != bare_subject;
  if (!keeps_release_) add_logged_releases();
  for (const Entry& entry : entries_) {
    const bool is_program = entry.form == Entry::Syntax::program;
    workload_.problems.push_back(
        {.file = entry.file,
         .line = entry.line,
         .runs = entry.runs,
         .text = is_program ? "" : entry.text,
         .title = is_program ? "" : title_of(entry),
         .reason = "the run stopped at --max-findings",
         .logged_release = is_program ? entry.imported_from : entry.conditions.release,
         .program = is_program ? entry.text : ""});
  }
}

void Auditor::add_logged_releases() {
  const std::string& linked = sites_.at("").release;
  std::set<std::string> tried{"", linked};
  Choices choices = choices_;
  for (const Entry& entry : entries_) {
    const std::string& release = choices.target.library = entry.conditions.release;
    if (!tried.insert(release).second) continue;
    try {
      // A log must not name a folder to build against, and the executor builds with no earlier release.
      const std::string version(version_in(release));
      if (version.find_first_not_of("0123456789.") != std::string::npos || Release(version) < Release("2.6"))
        throw BadInput("layoutfuzz runs on 2.6 and later releases");
      const Setup setup = choices.setup();
      if (const std::string got = Processor::of(setup).release(); got != version)
        throw BadInput("the library of that name is " + got);
      sites_.try_emplace(release, setup, bugs_);
    } catch (const std::runtime_error& cause) {
      workload_.notes.push_back(fmt::format(
          "the log's oneDNN {} cannot be had, so its problems ran on {}: {}", release, linked, cause.what()));
    }
  }
}

Summary Auditor::check(double seconds, std::uint64_t seed) {
  Environment environment;
  std::once_flag first;
  std::atomic<bool> stop = false;
  // A worker ends with the thread that made it.
  const auto in_jobs = [&](const std::function<bool(Seat&)>& work) {
    run_jobs(choices_.jobs, stop, [&](int) {
      for (Seat seat; !stop && !choices_.has_enough(store_) && work(seat);) {
        if (seat) std::call_once(first, [&] { environment = seat->worker().environment(); });
      }
    });
  };
  in_jobs([&](Seat& seat) { return check_entry(seat); });
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  triage_.deadline = end + grace_for_a_failure;
  in_jobs([&](Seat& seat) { return Clock::now() < end && check_neighbour(seat, seed); });

  Summary summary = store_.summary();
  summary.subject = sites_.at("").setup.subject->name;
  summary.fault = sites_.at("").setup.fault;
  summary.environment = environment;
  summary.workload = workload_;
  if (workload_.is_recorded) settle_recording(entries_, triage_.limits, *summary.workload);
  if (!frameworks_.empty()) {
    const Site& site = frameworks_.begin()->second;
    summary.subject = site.setup.subject->name;
    summary.environment = environment_of(Worker::platform_of(site.setup), environment.threads);
  }
  return summary;
}

Auditor::Site& Auditor::site_of(const Entry& entry) {
  if (entry.recorded) return framework(record::subject_of_calls, entry.recorded->python);
  if (entry.form == Entry::Syntax::program && parse(entry.text).steps.back().has("aten"))
    return framework(record::subject_of_calls, "");
  return sites_.at(sites_.contains(entry.conditions.release) ? entry.conditions.release : "");
}

bool Auditor::lacks_isa(const Entry& entry) {
  const std::string& isa = entry.conditions.isa;
  return !choices_.isa && !isa.empty() && !Processor::of(site_of(entry).setup).has(isa);
}

Setup Auditor::setup_for(const Entry& entry, std::vector<std::string>& notes) {
  const imports::Conditions& logged = entry.conditions;
  Setup setup = site_of(entry).setup;
  const Processor& processor = Processor::of(setup);
  if (!choices_.isa && processor.has(logged.isa)) {
    setup.isa = logged.isa;
  } else if (lacks_isa(entry)) {
    for (const std::string& cap : processor.caps()) {
      if (processor.is_below(cap, logged.isa)) setup.isa = cap;
    }
    notes.push_back(fmt::format("the log is of {}, which this CPU or this oneDNN lacks", logged.isa));
  }
  if (!choices_.threads && logged.threads > 0) {
    setup.threads = std::min(logged.threads, std::max(most_threads_anywhere,
                                                      static_cast<int>(std::thread::hardware_concurrency())));
    if (setup.threads < logged.threads)
      notes.push_back(
          fmt::format("the log has {} threads, and this machine ran {}", logged.threads, setup.threads));
  }
  return setup;
}

imports::ImportTarget Auditor::target_on(const std::string& release, const std::string& isa) const {
  return {release, lanes_of(isa), triage_.limits};
}

Session& Auditor::session_in(Seat& seat, const Setup& setup, Site& site) {
  const auto conditions = [](const Setup& one) {
    return std::tie(one.subject, one.target.python, one.executor, one.isa, one.threads);
  };
  if (!seat || conditions(seat->worker().setup()) != conditions(setup))
    seat.emplace(setup, store_, site.known, triage_);
  return *seat;
}

// Another release or kernel counts only where the user asked for it.
std::string Auditor::why_not_as_logged(const Entry& entry, const Audited& passed) {
  const Site& site = site_of(entry);
  const std::string& logged = entry.conditions.release;
  if (!logged.empty() && logged != build_of(site.setup, site.release)) {
    return keeps_release_
               ? ""
               : fmt::format("the log's oneDNN {} cannot be had, and it passes on {}", logged, site.release);
  }
  if (entry.form == Entry::Syntax::program) {
    return lacks_isa(entry) ? fmt::format("it needs {}, which this machine lacks, and it passes on {}",
                                          entry.conditions.isa, passed.isa)
                            : "";
  }
  if (choices_.isa || passed.kernel == passed.logged_kernel ||
      !(lacks_isa(entry) || is_foreign(passed.logged_kernel, Processor::of(site.setup))))
    return "";
  return fmt::format("this machine lacks the logged kernel {}, and it passes on {}", passed.logged_kernel,
                     passed.kernel.empty() ? "none" : passed.kernel);
}

bool Auditor::check_entry(Seat& seat) {
  std::unique_lock lock(mutex_);
  if (next_entry_ == entries_.size()) return false;
  const std::size_t number = next_entry_++;
  lock.unlock();

  const Entry& entry = entries_[number];
  Audited& audited = workload_.problems[number];
  try {
    if (!entry.recorded) {
      check_line(seat, entry, audited);
    } else if (entry.recorded->call) {
      check_call(seat, entry, audited);
    } else {
      check_region(entry, audited);
    }
  } catch (const Unrunnable& refusal) {
    if (!audited.fails()) audited.reason = refusal.reason;
  }
  lock.lock();
  if (audited.result.passes() && audited.op != compiled_region)
    passed_.insert(std::ranges::lower_bound(passed_, number), number);
  return true;
}

void Auditor::check_line(Seat& seat, const Entry& entry, Audited& audited) {
  Site& site = site_of(entry);
  Session& session = session_in(seat, setup_for(entry, audited.notes), site);
  // A subject that names no instruction set has no oneDNN of ours.
  if (!session.worker().environment().isa.empty()) audited.release = build_of(site.setup, site.release);
  if (entry.form == Entry::Syntax::primitive && entry.conditions.isa.empty() && !choices_.isa)
    audited.notes.emplace_back("the log has no header, so it ran on this CPU's best instruction set");
  if (entry.form == Entry::Syntax::program) {
    run(session, parse(entry.text), {}, audited);
  } else {
    const Description description = description_of(entry);
    const imports::ImportTarget target = target_on(site.release, session.worker().environment().isa);
    const std::optional<Description> open = with_open_weights(description);
    audited.logged_kernel = description.kernel;
    if (std::ranges::any_of(description.memories, &imports::Memory::has_offset)) has_submemories_ = true;
    imports::Statement statement = import_problem(description, target);
    run(session, statement.program, {&description}, audited, open.has_value());
    if (open && audited.result.is_skipped())
      run(session, (statement = import_problem(*open, target)).program, {&*open}, audited);
    audited.notes.insert(audited.notes.end(), statement.notes.begin(), statement.notes.end());
  }
  if (audited.result.passes()) audited.reason = why_not_as_logged(entry, audited);
  if (audited.result.is_skipped() && lacks_isa(entry))
    audited.reason += fmt::format(" (on {}; the log is of {}, which this CPU or this oneDNN lacks)",
                                  audited.isa, entry.conditions.isa);
}

bool Auditor::check_neighbour(Seat& seat, std::uint64_t seed) {
  std::unique_lock lock(mutex_);
  if (next_neighbour_ - last_new_ >= most_idle_rounds * passed_.size()) return false;
  const std::size_t turn = next_neighbour_++, number = passed_[turn % passed_.size()];
  const Audited& own = workload_.problems[number];
  lock.unlock();

  const Entry& entry = entries_[number];
  Site& site = site_of(entry);
  Setup setup = site.setup;
  Surroundings around{{}, own.threads, has_submemories_};
  for (const std::string& cap : Processor::of(setup).caps()) {
    if (cap != own.isa && !choices_.isa) around.other_isas.insert(around.other_isas.begin(), cap);
  }
  Audited audited{.file = own.file,
                  .line = own.line,
                  .runs = own.runs,
                  .text = own.text,
                  .release = own.release,
                  .op = own.op};
  try {
    const bool is_line = entry.form != Entry::Syntax::program && !entry.recorded;
    const std::optional<Description> description =
        is_line ? std::optional(description_of(entry)) : std::nullopt;
    const Given given{is_line ? &*description : nullptr, entry.recorded ? &*entry.recorded->call : nullptr};
    const Program logged = is_line ? import_problem(*description, target_on(site.release, own.isa)).program
                           : entry.recorded ? record::state(*given.call, triage_.limits).program
                                            : parse(entry.text);
    Random random(seed, turn);
    const Neighbour neighbour = neighbour_of(given, logged, around, turn / passed_.size(), random);
    if (neighbour.threads > 0 && choices_.threads) return true;
    setup.isa = neighbour.isa.empty() ? isa_or_best(setup, own.isa) : neighbour.isa;
    setup.threads = neighbour.threads > 0 ? neighbour.threads : own.threads;
    imports::ImportTarget target = target_on(site.release, setup.isa);
    target.limits.work = std::min(
        target.limits.work, std::max(most_growth * validate(logged, target.limits), work_of_any_neighbour));
    const Program program = program_of(neighbour, given, logged, target);
    const auto hash_of = [](const Program& one, const std::string& isa, int threads) {
      return std::hash<std::string>()(print(one) + isa + std::to_string(threads));
    };
    const std::size_t hash = hash_of(program, setup.isa, setup.threads);
    lock.lock();
    seen_.insert(hash_of(logged, own.isa, own.threads));
    if (!seen_.insert(hash).second) return true;
    last_new_ = std::max(last_new_, turn);
    lock.unlock();
    audited.change = neighbour.change;
    run(session_in(seat, setup, site), program, neighbour.source(given), audited);
    record_neighbour(std::move(audited));
  } catch (const Unrunnable&) {  // the change makes no problem of this one
  } catch (const InvalidProgram&) {
  }
  return true;
}

// Of a problem's neighbours, only the first with each finding is listed. The caller holds the mutex.
bool Auditor::is_listed(const Audited& neighbour) const {
  return std::ranges::any_of(workload_.neighbours, [&](const Audited& other) {
    return other.place() == neighbour.place() && other.signature == neighbour.signature;
  });
}

void Auditor::record_neighbour(Audited audited) {
  const std::lock_guard lock(mutex_);
  ++(audited.is_checked() ? workload_.neighbours_checked : workload_.neighbours_skipped);
  if (!audited.fails()) return;
  ++workload_.neighbours_failed;
  if (!is_listed(audited)) workload_.neighbours.push_back(std::move(audited));
}

void Auditor::run(Session& session, const Program& program, const Given& given, Audited& audited,
                  bool may_be_skipped) {
  Worker& worker = session.worker();
  audited.title = given.call != nullptr ? record::title_of(*given.call) : title_of(program);
  audited.isa = worker.environment().isa;
  audited.threads = worker.setup().threads;
  std::shared_lock shared(memory_, std::defer_lock);
  std::unique_lock alone(memory_, std::defer_lock);
  is_valid(program, {triage_.limits.memory / choices_.jobs, HUGE_VAL}) ? shared.lock() : alone.lock();
  // A hang that does not repeat has left the program unchecked, so it gets a second run.
  for (const State state : {State::forgotten, State::fresh}) {
    const auto [outcome, guard] = worker.run_both_ends(program, state);
    audited.result = result_of(program, outcome);
    audited.reason = audited.fails() ? "" : why_not_checked(program, outcome);
    audited.kernel = outcome.failure           ? outcome.failure->kernel
                     : outcome.records.empty() ? ""
                                               : outcome.records.back().kernel;
    if (given.call != nullptr && audited.result.passes() && is_mostly_left_out(program, outcome))
      audited.reason = "most elements of its results have no one right value";
    if (outcome.failure && !explain(session, {program, *outcome.failure}, guard, given, audited)) continue;
    if (audited.is_checked() || !may_be_skipped) store_.count(program, outcome);
    return;
  }
  audited.result = Result::skip();
  audited.reason = "it outlasted --timeout twice, but in no fresh process";
}

void Auditor::note_finding(const Finding& finding, Audited& audited) {
  audited.signature = finding.signature;
  audited.known_as = finding.known_as;
  const std::vector<KnownBug>& bugs = bugs_.get();
  if (const auto bug = std::ranges::find(bugs, finding.known_as, &KnownBug::name); bug != bugs.end()) {
    audited.bug = bug->title;
    audited.releases = bug->releases;
  }
}

bool Auditor::explain(Session& session, const Failing& failing, Guard guard, const Given& given,
                      Audited& audited) {
  const Origin origin{audited.place() + (audited.change.empty() ? "" : ", with " + audited.change)};
  const Failed failed{failing.program, guard, origin, failing.failure};
  const std::optional<Finding> finding =
      given.call != nullptr ? triage_call(session, *given.call, failed) : session.triage(failed);
  if (!finding) return false;
  if (audited.program.empty()) audited.program = print(failing.program);
  note_finding(*finding, audited);
  if (given.call != nullptr) audited.script = script_of(*finding, session.worker().setup());
  std::unique_lock lock(mutex_);
  // A change that passes proves nothing of a failure that does not repeat.
  if (is_listed(audited) || finding->reproduced == 0) return true;
  std::vector<Trial>& tried = tried_[finding->signature];
  const std::vector<Trial> earlier = tried;
  lock.unlock();
  const imports::ImportTarget target = target_on(session.worker().environment().onednn, audited.isa);
  audited.trials = try_remedies(
      failing, session.worker().setup(),
      {audited.isa, target.limits, given.call != nullptr ? std::optional(*given.call) : std::nullopt,
       other_sizes(given, failing.program, target),
       finding->severity().harm == Harm::memory || harm_of(finding->failure.kind) == Harm::memory, earlier,
       triage_.deadline});
  lock.lock();
  tried.insert(tried.end(), audited.trials.begin(), audited.trials.end());
  return true;
}

}  // namespace layoutfuzz::audit
