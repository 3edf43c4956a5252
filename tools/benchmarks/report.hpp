#pragma once

#include <benchmark/benchmark.h>

#include "tools/benchmarks/race.hpp"

namespace layoutfuzz {

/// A round of the race for each of the benchmark's iterations. The median goes into its counters.
template <class Ours, class Theirs>
void report_race(benchmark::State& state, int calls, Ours ours, Theirs theirs) {
  Times median;
  while (state.KeepRunningBatch(state.max_iterations))
    median = race(static_cast<int>(state.max_iterations), calls, ours, theirs);
  state.counters["ours"] = median.ours;
  state.counters["theirs"] = median.theirs;
  state.counters["ratio"] = median.ratio();
}

}  // namespace layoutfuzz
