#include "fuzz/campaign/check.hpp"

#include <fmt/core.h>

#include "fuzz/campaign/pool.hpp"
#include "harness/support/jobs.hpp"

namespace layoutfuzz {

Summary run_check(const Choices& choices, const Source& source, const std::vector<std::string>& asked,
                  std::uint64_t programs, std::vector<KnownBug> bugs, FindingStore& store) {
  constexpr std::uint64_t most_misses = 20'000;
  const Setup setup = choices.setup();
  KnownBugs known(std::move(bugs), setup);
  Environment environment;
  std::atomic<bool> stop = false;
  const bool is_aimed = !source.kernel.empty();
  Pool pool;
  run_jobs(choices.jobs, stop, [&](int job) {
    Session session(setup, store, known, choices.triage());
    if (job == 0) environment = session.worker().environment();
    Series series{source};
    for (std::uint64_t index = job; !stop;) {
      // Programs that miss a kernel are not run, and others take their places.
      const auto ran = static_cast<std::uint64_t>(store.standing().programs);
      const std::uint64_t end =
          is_aimed ? index + programs - std::min(ran + series.indices.size(), programs) : programs;
      for (; index < end && series.indices.size() < Series::usual_length; index += choices.jobs)
        series.indices.push_back(index);
      if (series.indices.empty()) return;
      if (is_aimed && ran == 0 && index > most_misses) {
        throw BadInput(fmt::format("--kernel: none of {} programs reached a kernel with '{}' in its name",
                                   most_misses, source.kernel.substr(1, source.kernel.size() - 2)));
      }
      if (is_aimed) pool.renew(series, "");
      if (!session.test(series) && choices.has_enough(store)) stop = true;
    }
  });

  Summary summary = store.summary();
  summary.subject = setup.subject->name;
  summary.fault = setup.fault;
  summary.seed = source.seed;
  if (!asked.empty()) summary.ops = source.offer.operators;
  summary.asked = asked;
  summary.environment = environment;
  summary.no_longer_fail = known.no_longer_failing(environment.onednn, summary.ops);
  return summary;
}

}  // namespace layoutfuzz
