#pragma once

#include <algorithm>
#include <ctime>
#include <vector>

namespace layoutfuzz {

/// The CPU seconds of one call of each side.
struct Times {
  double ours = 0;
  double theirs = 0;

  double ratio() const { return ours / theirs; }
};

inline double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// Times the two sides in turn, and gives the round with the median ratio. The least time of each side would
/// swing with one lucky moment. `calls` is enough of them to dwarf the reading of the clock.
template <class Ours, class Theirs>
Times race(int rounds, int calls, Ours ours, Theirs theirs) {
  const auto time = [calls](auto& side) {
    const double start = cpu_seconds();
    for (int i = 0; i < calls; ++i) side();
    return (cpu_seconds() - start) / calls;
  };
  std::vector<Times> all;
  all.reserve(rounds);
  for (int round = 0; round < rounds; ++round) all.push_back({time(ours), time(theirs)});
  std::sort(all.begin(), all.end(), [](Times a, Times b) { return a.ratio() < b.ratio(); });
  return all[all.size() / 2];
}

}  // namespace layoutfuzz
