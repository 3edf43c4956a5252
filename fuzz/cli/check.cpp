#include <set>

#include <fmt/core.h>

#include "fuzz/cli/output.hpp"
#include "fuzz/generate/generate.hpp"
#include "reports/marks.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {
namespace {

// So that a report on the folder agrees with this check.
void supersede_others(const fs::path& out, const std::vector<fs::path>& earlier, const Summary& summary) {
  std::set<fs::path> met;
  for (const Finding& finding : summary.findings) met.insert(finding_folder(out, finding));
  Index others = 0;
  for (const fs::path& folder : earlier) {
    if (met.contains(folder) || !fs::exists(folder / "finding.json")) continue;
    supersede(folder);
    ++others;
  }
  if (others > 0)
    fmt::print(stderr,
               "note: {} keeps {} of earlier runs, which this one did not meet and `report` leaves out\n",
               (out / "findings").string(), counted(others, "finding"));
}

}  // namespace

int check(Context& context) {
  const Setup setup = context.setup();
  const Offer offer = context.offer();
  const std::uint64_t seed = context.seed(), programs = context.options.programs.value_or(5000);
  KnownBugs known(context.known(), setup);
  Output output(context, "check");
  fs::create_directories(output.folder());
  mark_unfinished(output.folder());
  const std::vector<fs::path> earlier = entries_of(output.folder() / "findings");
  Ledger& ledger = output.ledger();
  Environment environment;
  std::atomic<bool> stop = false;
  run_jobs(context.options.jobs, stop, [&](int job) {
    Session session(setup, ledger, known, context.triage());
    if (job == 0) environment = session.worker().environment();
    Series series{offer, seed};
    for (std::uint64_t index = job; !stop;) {
      for (; index < programs && series.indices.size() < Series::usual_length; index += context.options.jobs)
        series.indices.push_back(index);
      if (series.indices.empty()) return;
      if (!session.test(series) && context.has_enough(ledger)) stop = true;
    }
  });

  Summary summary = ledger.summary();
  summary.subject = setup.subject->name;
  summary.fault = setup.fault;
  summary.seed = seed;
  summary.environment = environment;
  summary.no_longer_fail = known.no_longer_failing(environment.onednn);
  const int status = output.conclude(summary, true);
  if (summary.findings.empty() && !summary.tally.checked_an_operator())
    throw HarnessFailure("the run checked nothing: no operator ran");
  supersede_others(output.folder(), earlier, summary);
  mark_finished(output.folder());
  return status;
}

int generate(Context& context) {
  const Offer offer = context.offer();
  const std::uint64_t seed = context.seed();
  for (Index index = 0; index < context.options.programs.value_or(1); ++index) {
    const std::string text = fmt::format("# seed {}, program {}\n{}", seed, index,
                                         print(layoutfuzz::generate(offer, seed, index)));
    if (context.options.out) {
      write_file(context.out() / fmt::format("{}-{:06}.lf", seed, index), text);
    } else {
      fmt::print("{}{}", index > 0 ? "\n" : "", text);
    }
  }
  return 0;
}

}  // namespace layoutfuzz::cli
