#include "fuzz/search/hunt.hpp"

#include <chrono>

#include "fuzz/generate/generate.hpp"
#include "harness/worker/worker.hpp"

namespace layoutfuzz {

Hunt hunt(const Setup& setup, const Offer& offer, std::uint64_t seed, Index programs) {
  Worker worker(setup);
  Setup sound = setup;
  sound.fault.clear();
  Hunt run;
  const auto start = std::chrono::steady_clock::now();
  for (Index index = 0; index < programs && !run.detected; ++index) {
    const Program program = generate(offer, seed, index);
    const Outcome outcome = worker.run(program, guard_for(index));
    const Hunt::Moment now{index + 1,
                           std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
    if (outcome.triggered && !run.triggered) run.triggered = now;
    if (!outcome.failure || Worker(sound).run(program, guard_for(index)).failure) continue;
    run.detected = now;
    run.kind = name_of(outcome.failure->kind);
  }
  return run;
}

}  // namespace layoutfuzz
