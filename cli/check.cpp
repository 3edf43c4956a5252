#include <fmt/core.h>

#include "cli/output.hpp"
#include "fuzz/campaign/pool.hpp"
#include "fuzz/generate/generate.hpp"

namespace layoutfuzz::cli {

int check(Context& context) {
  constexpr std::uint64_t most_misses = 20'000;
  const Setup setup = context.setup();
  Source source = context.source(0);
  const std::uint64_t seed = source.seed = context.seed(), programs = context.options.programs.value_or(5000);
  KnownBugs known(context.known(), setup);
  Output output(context, "check");
  output.require_folder();
  Ledger& ledger = output.ledger();
  Environment environment;
  std::atomic<bool> stop = false;
  const bool is_aimed = !source.kernel.empty();
  Pool pool;
  run_jobs(context.options.jobs, stop, [&](int job) {
    Session session(setup, ledger, known, context.triage());
    if (job == 0) environment = session.worker().environment();
    Series series{source};
    for (std::uint64_t index = job; !stop;) {
      // Programs that miss a kernel are not run, and others take their places.
      const auto ran = static_cast<std::uint64_t>(ledger.standing().programs);
      const std::uint64_t end =
          is_aimed ? index + programs - std::min(ran + series.indices.size(), programs) : programs;
      for (; index < end && series.indices.size() < Series::usual_length; index += context.options.jobs)
        series.indices.push_back(index);
      if (series.indices.empty()) return;
      if (is_aimed && ran == 0 && index > most_misses) {
        throw BadInput(fmt::format("--kernel: none of {} programs reached a kernel with '{}' in its name",
                                   most_misses, context.options.kernel));
      }
      if (is_aimed) pool.renew(series, "");
      if (!session.test(series) && context.has_enough(ledger)) stop = true;
    }
  });

  Summary summary = ledger.summary();
  summary.subject = setup.subject->name;
  summary.fault = setup.fault;
  summary.seed = seed;
  if (!context.options.operators.empty()) summary.ops = source.offer.operators;
  summary.asked = context.options.operators;
  summary.environment = environment;
  summary.no_longer_fail = known.no_longer_failing(environment.onednn, summary.ops);
  return output.conclude(std::move(summary));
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
