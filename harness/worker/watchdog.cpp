#include "harness/worker/watchdog.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace layoutfuzz {
namespace {

// A longer gap between two looks means that the watchdog was held up too.
constexpr Watchdog::Time longest_charge = 2 * Watchdog::period;

// As ps shows it, or 'X' for a thread that is gone.
char state_of(int tasks, const char* thread) {
  std::array<char, 300> text{};
  std::snprintf(text.data(), text.size(), "%s/stat", thread);
  const int file = openat(tasks, text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 'X';
  text[std::max<ssize_t>(read(file, text.data(), 64), 0)] = '\0';
  close(file);
  const char* name_end = std::strrchr(text.data(), ')');
  return name_end != nullptr ? name_end[2] : 'X';
}

// It allocates nothing, since the process may be this one, and stuck inside malloc.
bool is_asleep(pid_t process) {
  std::array<char, 32> path{};
  std::snprintf(path.data(), path.size(), "/proc/%d/task", process);
  const int tasks = open(path.data(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (tasks < 0) return true;
  bool asleep = true;
  alignas(dirent64) std::array<char, 4096> entries{};
  for (ssize_t size = 0; asleep && (size = getdents64(tasks, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; asleep && at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const int thread = std::atoi(entry->d_name);
      if (thread != 0 && thread != gettid())
        asleep = std::strchr("SZX", state_of(tasks, entry->d_name)) != nullptr;
      at += entry->d_reclen;
    }
  }
  close(tasks);
  return asleep;
}

}  // namespace

Activity activity_of(pid_t process) {
  timespec used{};
  if (clockid_t clock{}; clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &used);
  return {std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec), is_asleep(process)};
}

bool Watchdog::is_overdue(const Progress& progress, pid_t process) {
  // Taken before the deadline is read, so that it lies before the start of any later call.
  const Time now = std::chrono::steady_clock::now().time_since_epoch();
  const Time deadline(progress.deadline);
  if (const pid_t delegate = progress.delegate; delegate != 0) process = delegate;
  return is_overdue(deadline, now, deadline == Time::zero() ? Activity() : activity_of(process));
}

bool Watchdog::is_overdue(Time deadline, Time now, const Activity& activity) {
  const Time before = std::exchange(last_look_, now);
  const Time computed = activity.processor_time - std::exchange(processor_time_, activity.processor_time);
  // The call began after the last look, so it gets no less than it was given.
  if (std::exchange(deadline_, deadline) != deadline) {
    left_ = deadline - before;
    return false;
  }
  if (deadline == Time::zero()) return false;
  const Time passed = std::min(now - before, longest_charge);
  left_ -= activity.asleep ? passed : std::clamp(computed, Time::zero(), passed);
  return left_ <= Time::zero();
}

}  // namespace layoutfuzz
