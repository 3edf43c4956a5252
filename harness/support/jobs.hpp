#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <vector>

#include <sched.h>

namespace layoutfuzz {

/// Those that this process may run on.
inline int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Calls `job(number)` on that many threads, and passes on the first exception. `stop` is set by then.
inline void run_jobs(int jobs, std::atomic<bool>& stop, const std::function<void(int)>& job) {
  std::vector<std::future<void>> running;
  running.reserve(jobs);
  for (int number = 0; number < jobs; ++number) {
    running.push_back(std::async(std::launch::async, [&, number] {
      try {
        job(number);
      } catch (...) {
        stop = true;
        throw;
      }
    }));
  }
  for (std::future<void>& one : running) one.get();
}

}  // namespace layoutfuzz
