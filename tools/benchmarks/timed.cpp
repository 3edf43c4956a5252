// The command line, with a clock around the core's calls into oneDNN. All processes of a run add their
// nanoseconds of CPU time in there to the eight bytes of the file that LAYOUTFUZZ_CLOCK names.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/cli.hpp"
#include "core/onednn/observer.hpp"
#include "harness/subjects/builtin.hpp"

namespace {

// In shared memory, since a worker may be ended without notice.
std::atomic<std::int64_t>* total = nullptr;

void clock_in_or_out(bool entering) {
  thread_local std::int64_t entered = 0;
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  const std::int64_t nanoseconds = std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
  if (entering) {
    entered = nanoseconds;
  } else {
    *total += nanoseconds - entered;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const char* path = std::getenv("LAYOUTFUZZ_CLOCK");
  const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* shared = ftruncate(file, sizeof *total) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof *total, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (shared == MAP_FAILED) {
    std::fputs("LAYOUTFUZZ_CLOCK must name a file that can be written\n", stderr);
    return 2;
  }
  close(file);
  total = static_cast<std::atomic<std::int64_t>*>(shared);
  layoutfuzz::core::onednn_observer = clock_in_or_out;
  return layoutfuzz::run_command_line(argc, argv, layoutfuzz::builtin_subjects());
}
