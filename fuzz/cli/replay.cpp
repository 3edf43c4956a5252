#include <tuple>

#include <fmt/core.h>

#include "fuzz/cli/output.hpp"

namespace layoutfuzz::cli {
namespace {

auto conditions(const Setup& setup) { return std::tie(setup.subject, setup.fault, setup.isa, setup.threads); }

bool missed_every_operator(const Tally& tally) {
  Index ran = 0;
  for (const auto& [name, of] : tally.operators) ran += of.steps;
  return ran == tally.unchecked && tally.skipped + tally.unchecked > 0;
}

}  // namespace

int replay(Context& context) {
  // Every file is checked before any runs.
  std::vector<Case> cases;
  for (const std::string& path : context.options.paths) {
    for (const fs::path& file : inputs_under(path)) cases.push_back(context.load(file));
  }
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
      if (!session->replay(given.program, given.text, given.origin) && context.has_enough(ledger))
        stop = true;
    }
  });

  Summary summary = ledger.summary();
  summary.subject = cases[0].setup.subject->name;
  summary.fault = cases[0].setup.fault;
  summary.environment = environment;
  if (summary.findings.empty() && missed_every_operator(summary.tally))
    fmt::print(context.prose(), "Nothing was checked: every operator was {}. This is no pass.\n",
               summary.tally.unchecked == 0 ? "skipped" : "skipped, or read something not finite");
  return output.conclude(summary, context.options.out || !summary.findings.empty());
}

int reduce(Context& context) {
  const Case given = context.load_one();
  Ledger ledger({});
  KnownBugs known({}, given.setup);
  const std::optional<Confirmed> confirmed =
      Session(given.setup, ledger, known, context.triage()).reduce(given.program);
  if (!confirmed)
    throw BadInput(fmt::format("{}: the program passes on {}, so there is nothing to reduce",
                               context.options.paths[0], given.setup.subject->name));
  const Failing& failing = confirmed->failing;
  fmt::print("{}", print(failing.program));
  fmt::print(stderr, "{} steps, from {}: {} in {}, in {} of {} fresh processes\n",
             failing.program.steps.size(), given.program.steps.size(), name_of(failing.failure.kind),
             failing.step().op->name, confirmed->reproduced, confirmed->attempts);
  return 0;
}

}  // namespace layoutfuzz::cli
