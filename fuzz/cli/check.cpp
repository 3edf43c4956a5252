#include <fmt/core.h>

#include "fuzz/cli/output.hpp"
#include "fuzz/generate/generate.hpp"
#include "reports/marks.hpp"

namespace layoutfuzz::cli {

int check(Context& context) {
  const Setup setup = context.setup();
  const Offer offer = context.offer();
  const std::uint64_t seed = context.seed(), programs = context.options.programs.value_or(5000);
  KnownBugs known(context.known(), setup);
  Output output(context, "check");
  fs::create_directories(output.folder());
  mark_unfinished(output.folder());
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
  output.supersede_others(summary);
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
