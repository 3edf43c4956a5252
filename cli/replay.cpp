#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "cli/output.hpp"

namespace layoutfuzz::cli {
namespace {

auto conditions(const Setup& setup) {
  return std::tie(setup.subject, setup.fault, setup.isa, setup.threads, setup.venue.cpu);
}

bool missed_every_operator(const Tally& tally) {
  Index ran = 0;
  for (const auto& [name, of] : tally.operators) ran += of.steps;
  return ran == tally.unchecked && tally.skipped + tally.unchecked > 0;
}

// Nothing if it passes. A saved finding that fails again is that finding, and no problem of the user's own.
std::optional<Audited> record_of(const fs::path& file, const Case& given, const Replayed& replayed,
                                 const std::vector<KnownBug>& bugs) {
  const auto& [outcome, finding] = replayed;
  Audited record{
      .file = file.string(), .reason = given.why_not_checked(outcome), .program = print(given.program)};
  if (finding) {
    record.result = finding->failure.kind;
    record.signature = finding->signature;
    record.known_as = finding->known_as;
    // A known bug's own program has a step for each release, and asks only whether the bug shows.
    const auto is_its_own = [&](const KnownBug& bug) { return print(bug.program) == record.program; };
    if (!record.reason.empty() && finding->is_known() && std::ranges::any_of(bugs, is_its_own))
      record.reason.clear();
  } else if (outcome.failure) {
    record.reason = "it outlasted --timeout twice, but in no fresh process";
  }
  return record.reason.empty() && (!finding || given.step) ? std::nullopt : std::optional(std::move(record));
}

}  // namespace

int replay(Context& context) {
  // Every file is checked before any runs.
  std::vector<fs::path> files;
  for (const std::string& path : context.options.paths)
    std::ranges::copy(inputs_under(path), std::back_inserter(files));
  std::vector<Case> cases;
  cases.reserve(files.size());
  for (const fs::path& file : files) cases.push_back(context.load(file));
  std::vector<std::optional<Audited>> records(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i)
    records[i] = {.file = files[i].string(), .reason = "the run stopped at --max-findings"};
  const std::vector<KnownBug> bugs = context.known();
  Output output(context, "replay");
  Ledger& ledger = output.ledger();
  Environment environment;
  std::atomic<bool> stop = false;
  run_jobs(context.options.jobs, stop, [&](int job) {
    std::optional<KnownBugs> known;
    std::optional<Session> session;
    for (std::size_t i = job; i < cases.size() && !stop; i += context.options.jobs) {
      const Case& given = cases[i];
      if (!session || conditions(session->worker().setup()) != conditions(given.setup)) {
        session.reset();
        session.emplace(given.setup, ledger, known.emplace(bugs, given.setup), context.triage());
      }
      if (i == 0) environment = session->worker().environment();
      records[i] = record_of(files[i], given, session->replay(given.program, given.text, given.origin), bugs);
      if (context.has_enough(ledger)) stop = true;
    }
  });

  Summary summary = ledger.summary();
  summary.subject = cases[0].setup.subject->name;
  summary.fault = cases[0].setup.fault;
  summary.environment = environment;
  for (std::optional<Audited>& record : records) {
    if (record) summary.replayed.push_back(std::move(*record));
  }
  if (summary.findings.empty() && missed_every_operator(summary.tally))
    fmt::print(context.prose(), "Nothing was checked: every operator was {}. This is no pass.\n",
               summary.tally.unchecked == 0 ? "skipped" : "skipped, or read something not finite");
  return output.conclude(std::move(summary));
}

int reduce(Context& context) {
  const Case given = context.load_one();
  Ledger ledger({});
  KnownBugs known({}, given.setup);
  const std::optional<Confirmed> confirmed =
      Session(given.setup, ledger, known, context.triage()).reduce(given.program);
  if (!confirmed)
    throw BadInput(fmt::format("{}: the program does not fail on {}, so there is nothing to reduce",
                               context.options.paths[0], given.setup.subject->name));
  const Failing& failing = confirmed->failing;
  const Needs needs{given.needs.isa.empty() ? "" : given.setup.isa,
                    given.needs.threads > 0 ? given.setup.threads : 0};
  fmt::print("{}{}", given.step ? "" : print(needs), print(failing.program));
  fmt::print(stderr, "{} steps, from {}: {} in {}, in {} of {} fresh processes\n",
             failing.program.steps.size(), given.program.steps.size(), name_of(failing.failure.kind),
             failing.step().op->name, confirmed->reproduced, confirmed->attempts);
  return 0;
}

}  // namespace layoutfuzz::cli
