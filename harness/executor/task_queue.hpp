#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace layoutfuzz::executor {

/// Runs parallel loops late, on the calling thread, each in a shuffled order. So a task that relies on
/// another of its loop, or on something that is gone by then, goes wrong in the same way in every run.
class TaskQueue {
 public:
  using Task = std::function<void(int index, int tasks)>;

  void seed(std::uint64_t number) { random_.seed(number); }

  /// A loop that a task starts runs at once.
  void add(int tasks, const Task& task) {
    if (is_running_) return run(tasks, task);
    loops_.emplace_back(tasks, task);
  }

  /// Runs the waiting loops, each to its end before the next.
  void finish() {
    if (std::exchange(is_running_, true)) return;
    for (const auto& [tasks, task] : std::exchange(loops_, {})) run(tasks, task);
    is_running_ = false;
  }

  bool is_running() const { return is_running_; }

 private:
  // Not by std::shuffle, whose order differs between standard libraries.
  void run(int tasks, const Task& task) {
    std::vector<int> left(tasks);
    std::iota(left.begin(), left.end(), 0);
    for (; !left.empty(); left.pop_back()) {
      std::swap(left[random_() % left.size()], left.back());
      task(left.back(), tasks);
    }
  }

  std::mt19937_64 random_;
  std::vector<std::pair<int, Task>> loops_;
  bool is_running_ = false;
};

}  // namespace layoutfuzz::executor
