#include "fuzz/campaign/campaign.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/campaign/guided.hpp"
#include "fuzz/campaign/rotation.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz {
namespace {

// A run has this many slices of generation, as far as their length in seconds allows.
constexpr double slices = 30, shortest_slice = 0.25, longest_slice = 20;

// libFuzzer runs its whole corpus before it starts, so it needs longer slices and a small corpus.
constexpr double guided_slice_factor = 3, shortest_guided_slice = 0.5, seconds_per_corpus_program = 0.06;
constexpr std::size_t most_corpus_programs = 1000;

// libFuzzer is given up after so many runs in a row that ended by themselves with nothing done.
constexpr int most_barren_runs = 3;

constexpr std::size_t ancestors_of_a_series = 10;

// What the search has learnt. It only steers, so a run does as well without it, or with another release's.
constexpr const char* experience_file = "search.cache";

constexpr int most_harness_failures = 20;

// When the time is up, a program that is still running gets so many seconds more.
constexpr double last_program_seconds = 1;
constexpr double interrupted_grace = 2;
// Running the programs of all known bugs takes seconds, which a shorter run cannot spare.
constexpr double seconds_before_known_check = 30;

// Saving takes a fiftieth of the time at most, however many findings there are.
constexpr double save_period = 2, save_cost_factor = 50;

Plan with_stop(Plan plan, const std::atomic<bool>& stop) {
  plan.setup.stop = &stop;
  return plan;
}

}  // namespace

Campaign::Campaign(Plan plan, std::atomic<bool>& stop, std::function<void(const Finding&)> announce,
                   std::function<void(const std::string&)> warn)
    : plan_(with_stop(std::move(plan), stop)),
      stop_(stop),
      warn_(std::move(warn)),
      environment_(Worker(plan_.setup).environment()),
      folder_(plan_.out,
              {plan_.setup.subject->name, plan_.setup.fault, environment_.onednn, plan_.setup.target.cpu},
              plan_.seed, plan_.shard),
      store_(plan_.out, std::move(announce), plan_.baseline),
      pool_(plan_.out / "pool"),
      leftovers_(entries_of(plan_.out / ".work")),
      grace_(plan_.triage.reduce_seconds) {
  const Summary earlier = folder_.earlier();
  store_.resume(earlier);
  no_longer_fail_ = earlier.no_longer_fail;
  if (!plan_.operators.empty() && (earlier.tally.programs == 0 || !earlier.ops.empty())) {
    ops_ = earlier.ops;
    for (const std::string& name : plan_.source.offer.operators) {
      if (std::ranges::count(ops_, name) == 0) ops_.push_back(name);
    }
  }
  triage_.emplace(plan_.setup, store_, plan_.known, plan_.triage, plan_.jobs, plan_.out);
  std::ifstream(plan_.out / experience_file, std::ios::binary)
      .read(reinterpret_cast<char*>(experience_.get()), sizeof(Experience));
  start_ = store_.standing();
  start_.seconds = earlier.seconds;
  end_ = start_.seconds + plan_.seconds;
  // Short runs that resume one another do not all begin with the same conditions.
  generated_turn_ = guided_turn_ = earlier.tally.programs;
  save(false);
}

void Campaign::work(int job) {
  if (job == 0) survive([&] { reclassify_findings(); });
  if (job == 0) survive([&] { take_up_leftovers(); });
  survive([&] { triage_->take_up_pending(); });
  for (bool known_checked = job != 0; is_searching();) {
    survive([&] { search(job); });
    if (known_checked || plan_.seconds - seconds_left() < seconds_before_known_check) continue;
    survive([&] { check_known_bugs(); });
    known_checked = true;
  }
  ++jobs_done_;
}

// One program that brings the harness down is not worth the rest of the night.
void Campaign::survive(const std::function<void()>& part) {
  try {
    if (!stop_) part();
  } catch (const Stopped&) {
    return;
  } catch (const HarnessFailure& failure) {
    if (++harness_failures_ > most_harness_failures) throw;
    warn_(fmt::format("the harness itself failed, and goes on: {}", failure.what()));
  }
}

void Campaign::search(int job) {
  const double slice = std::clamp(plan_.seconds / slices, shortest_slice, longest_slice);
  const double for_corpus =
      seconds_per_corpus_program * static_cast<double>(entries_of(plan_.out / "corpus").size());
  const double guided_slice = std::min(std::max(guided_slice_factor * slice, for_corpus), seconds_left());
  const double share = plan_.guided_percent / 100.0;
  const bool is_due =
      guiding_ < share * (guiding_ + generating_) && guided_slice <= share * plan_.seconds * plan_.jobs;
  if ((is_due || plan_.guided_percent == 100) && guided_slice >= shortest_guided_slice &&
      barren_runs_ < most_barren_runs) {
    guide_for(guided_slice, job);
  } else {
    generate_for(slice);
  }
}

void Campaign::generate_for(double seconds) {
  const double before = store_.seconds();
  Session session = triage_->session(rotated(plan_.setup, plan_.keep_threads, generated_turn_++));
  Series series{plan_.source};
  series.seed = seed();
  const std::string& isa = session.worker().environment().isa;
  // A worker that is started anew has another.
  const auto experience = [&]() -> Experience& { return experience_in(session.worker().search_state()); };
  if (const std::lock_guard lock(mutex_); series.sifts) experience() = *experience_;
  try {
    for (const double end = store_.seconds() + seconds; is_searching();) {
      while (series.indices.size() < Series::usual_length && store_.seconds() < end)
        series.indices.push_back(folder_.take_index());
      if (series.edited_percent > 0) pool_.renew(series, isa);
      if (series.indices.empty()) break;
      if (Random random(seed(), series.indices.back()); series.sifts) {
        experience().ancestors.use_isa(isa);
        series.ancestors = experience().ancestors.pick(ancestors_of_a_series, experience().filter, random);
      }
      triage_->examine(session, series);
    }
  } catch (const Stopped&) {
    // What is left of the series is for the next run.
  }
  generating_ += store_.seconds() - before;
  folder_.give_back(series.indices);
  if (const std::lock_guard lock(mutex_); series.sifts) *experience_ = experience();
}

void Campaign::guide_for(double seconds, int job) {
  const double before = store_.seconds();
  // Charged at once, or every job would see that it is libFuzzer's turn.
  guiding_ += seconds;
  const Setup setup = rotated(plan_.setup, plan_.keep_threads, guided_turn_++);
  Session session = triage_->session(setup);
  // An index of the shard is spent on it, so that no shard and no later run has this seed.
  const std::uint64_t index = folder_.take_index();
  const fs::path corpus = plan_.out / "corpus",
                 work = plan_.out / ".work" /
                        fmt::format("{} {} {}-{}", session.worker().environment().isa, setup.threads, job,
                                    index);
  Setup impatient = setup;
  impatient.timeout = triage_->patience();
  GuidedRun run(plan_.fuzzer, impatient, plan_.operators,
                static_cast<std::uint32_t>(Random(seed(), index).next()), corpus, work);
  Index failures = 0;
  bool ended = false;
  try {
    while (is_searching() && store_.seconds() < before + seconds && !ended) {
      ended = run.ends_within(100);
      failures += examine_failures(session, work / "spool");
    }
  } catch (const Stopped&) {
    ended = false;  // its count and its corpus are still worth taking
  }
  const Index programs = run.end();
  std::vector<Program> added;
  {
    const std::lock_guard lock(mutex_);
    added = merge_corpus(work, corpus, most_corpus_programs);
  }
  // These run again below, which tells the store of their kernels, and counts them.
  store_.count(std::max<Index>(programs - failures - (stop_ ? 0 : std::ssize(added)), 0));

  for (const char* name : {"spool", "artifacts"}) failures += examine_failures(session, work / name);
  if (!ended || programs + failures > 0) {
    barren_runs_ = 0;
  } else if (!run.was_killed() && ++barren_runs_ == most_barren_runs) {
    warn_(fmt::format("{} does not run, so the campaign only generates. It wrote:\n{}", plan_.fuzzer.string(),
                      run.log()));
  }
  fs::remove_all(work);
  for (const Program& program : added) triage_->examine(session, program, Guard::start, {});
  guiding_ += store_.seconds() - before - seconds;
}

Index Campaign::examine_failures(Session& session, const fs::path& folder) {
  Index failures = 0;
  for (const fs::path& file : entries_of(folder)) {
    std::optional<Program> program;
    try {
      program = load_program(file, plan_.triage.limits);
    } catch (const BadInput&) {
      continue;  // it is still being written, or beyond the limits
    }
    if (triage_->examine(session, *program, Guard::end, {}))
      triage_->examine(session, *program, Guard::start, {});
    fs::remove(file);
    ++failures;
  }
  return failures;
}

void Campaign::reclassify_findings() {
  for (const Finding& finding : store_.summary().findings)
    reclassified_ += triage_->reclassify(finding) ? 1 : 0;
}

void Campaign::take_up_leftovers() {
  for (const fs::path& work : leftovers_) {
    Setup setup = plan_.setup;
    std::istringstream name(work.filename());
    // The name starts with a space where the subject names no instruction set.
    std::getline(name, setup.isa, ' ');
    // The folder may come from another machine, whose failures are worth trying on this one too.
    setup.isa = isa_or_best(setup, setup.isa);
    if (!(name >> setup.threads) || setup.threads < 1) setup.threads = plan_.setup.threads;
    Session session = triage_->session(setup);
    for (const char* part : {"spool", "artifacts"}) examine_failures(session, work / part);
    fs::remove_all(work);
  }
}

void Campaign::check_known_bugs() {
  std::vector<std::string> names = triage_->known().no_longer_failing(environment_.onednn, ops_);
  const std::lock_guard lock(mutex_);
  no_longer_fail_ = std::move(names);
}

void Campaign::interrupt() {
  end_ = std::min<double>(end_, store_.seconds());
  grace_ = std::min(grace_, interrupted_grace);
}

bool Campaign::has_enough() const {
  return plan_.max_findings > 0 &&
         store_.new_findings() + reclassified_ >= start_.new_findings + plan_.max_findings;
}

void Campaign::tick() {
  if (has_enough()) interrupt();
  // The search ends on time, and the failures that it has met are still seen through.
  const double grace = last_program_seconds + (triage_->is_busy() ? grace_ : 0);
  if (jobs_done_ == plan_.jobs || store_.seconds() > end_ + grace) stop_ = true;
  if (!stop_ && store_.seconds() >= next_save_) save(false);
}

Summary Campaign::save(bool last) {
  const double before = store_.seconds();
  Summary summary = store_.summary();
  summary.subject = plan_.setup.subject->name;
  summary.fault = plan_.setup.fault;
  summary.seed = seed();
  summary.ops = ops_;
  summary.environment = environment_;
  {
    const std::lock_guard lock(mutex_);
    summary.no_longer_fail = no_longer_fail_;
  }
  folder_.save(summary, last);
  next_save_ = before + std::max(save_period, save_cost_factor * (store_.seconds() - before));
  return summary;
}

Campaign::Result Campaign::finish() {
  const Index waiting = triage_->close();
  std::error_code not_empty;
  for (const char* name : {".work", "pending"}) fs::remove(plan_.out / name, not_empty);
  Summary summary = save(true);
  if (plan_.source.sifts)
    write_file(plan_.out / experience_file,
               {reinterpret_cast<const char*>(experience_.get()), sizeof(Experience)});
  return {std::move(summary), waiting, harness_failures_};
}

}  // namespace layoutfuzz
