#include <algorithm>
#include <tuple>

#include "audit/audit.hpp"
#include "harness/support/jobs.hpp"

namespace layoutfuzz::audit {
namespace {

auto conditions(const Setup& setup) {
  return std::tie(setup.subject, setup.fault, setup.isa, setup.threads, setup.target.cpu);
}

// Nothing if it passes. A saved finding that fails again is that finding, and no problem of the user's own.
std::optional<Audited> record_of(const fs::path& file, const Case& given, const Replayed& replayed,
                                 const KnownList& bugs) {
  const auto& [outcome, finding] = replayed;
  Audited record{.file = file.string(), .reason = given.why_not_checked(outcome)};
  if (!outcome.failure && record.reason.empty()) return std::nullopt;
  record.program = print(given.program);
  if (finding) {
    record.result = finding->failure.kind;
    record.signature = finding->signature;
    record.known_as = finding->known_as;
    // A known bug's own program has a step for each release, and asks only whether the bug shows.
    const auto is_its_own = [&](const KnownBug& bug) { return print(bug.program) == record.program; };
    if (!record.reason.empty() && finding->is_known() && std::ranges::any_of(bugs.get(), is_its_own))
      record.reason.clear();
  } else if (outcome.failure) {
    record.reason = "it outlasted --timeout twice, but in no fresh process";
  }
  return record.reason.empty() && (!finding || given.step) ? std::nullopt : std::optional(std::move(record));
}

}  // namespace

Summary replay(const Choices& choices, const std::vector<std::pair<fs::path, Case>>& cases,
               const KnownList& bugs, FindingStore& store) {
  std::vector<std::optional<Audited>> records(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i)
    records[i] = {.file = cases[i].first.string(), .reason = "the run stopped at --max-findings"};
  Environment environment;
  std::atomic<bool> stop = false;
  run_jobs(choices.jobs, stop, [&](int job) {
    std::optional<KnownBugs> known;
    std::optional<Session> session;
    for (std::size_t i = job; i < cases.size() && !stop; i += choices.jobs) {
      const auto& [file, given] = cases[i];
      if (!session || conditions(session->worker().setup()) != conditions(given.setup)) {
        session.reset();
        session.emplace(given.setup, store, known.emplace(given.setup, bugs), choices.triage());
      }
      if (i == 0) environment = session->worker().environment();
      records[i] = record_of(file, given, session->replay(given.program, given.text, given.origin), bugs);
      if (choices.has_enough(store)) stop = true;
    }
  });

  Summary summary = store.summary();
  summary.subject = cases[0].second.setup.subject->name;
  summary.fault = cases[0].second.setup.fault;
  summary.environment = environment;
  for (std::optional<Audited>& record : records) {
    if (record) summary.replayed.push_back(std::move(*record));
  }
  return summary;
}

}  // namespace layoutfuzz::audit
