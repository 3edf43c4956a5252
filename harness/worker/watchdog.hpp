#pragma once

#include <chrono>

#include <sys/types.h>

#include <layoutfuzz/harness/probe.hpp>

namespace layoutfuzz {

/// What a process is doing at one moment.
struct Activity {
  std::chrono::nanoseconds processor_time{};  ///< of all its threads so far
  bool asleep =
      false;  ///< every thread waits of its own accord: none is stopped, or waits for a core or a page
};

/// The calling thread does not count. A process that is gone is asleep.
Activity activity_of(pid_t process);

/// Tells a step that hangs from one that was not allowed to run. A step is charged for the time in which its
/// process computes or sleeps, and not for that in which it is stopped or waits for the machine.
class Watchdog {
 public:
  using Time = std::chrono::nanoseconds;

  /// How often it wants to be asked.
  static constexpr std::chrono::milliseconds period{20};

  /// Times are those of the steady clock, like a deadline.
  explicit Watchdog(Time now = std::chrono::steady_clock::now().time_since_epoch()) : last_look_(now) {}

  /// Whether the step that `process` is running has used up its time.
  bool is_overdue(const Progress& progress, pid_t process);
  bool is_overdue(Time deadline, Time now, const Activity& activity);

 private:
  Time last_look_;
  Time deadline_{};  // which tells one call of the subject from the next
  Time left_{};
  Time processor_time_{};
};

}  // namespace layoutfuzz
