#include "harness/worker/memory.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <new>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace layoutfuzz {
namespace {

// An allocator asks the system for this much at once, however little it was asked for.
constexpr std::int64_t allocators_step = 64 << 20;

// Above any one buffer of a program, and far below the addresses that a sanitizer reserves.
constexpr std::int64_t most_room_asked = 4LL << 30;

class OutOfMemory : public std::bad_alloc {
 public:
  const char* what() const noexcept override { return out_of_memory_text(); }
};

rlim_t limit_of(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

std::int64_t bytes_of(const char* status, const char* field) {
  const char* at = std::strstr(status, field);
  return at == nullptr ? 0 : 1024 * std::strtoll(at + std::strlen(field), nullptr, 10);
}

}  // namespace

const char* out_of_memory_text() {
  static const std::string text = [] {
    std::string words = "out of memory";
    for (const auto& [resource, flag] : {std::pair{RLIMIT_AS, 'v'}, {RLIMIT_DATA, 'd'}}) {
      if (const rlim_t limit = limit_of(resource); limit != RLIM_INFINITY)
        words += fmt::format(" under `ulimit -{} {}`", flag, limit / 1024);
    }
    return words;
  }();
  return text.c_str();
}

void throw_when_out_of_memory() {
  out_of_memory_text();  // while there is memory for it
  std::set_new_handler([] { throw OutOfMemory(); });
}

bool is_short_of_memory() {
  std::array<char, 4096> status{};
  if (const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC); file >= 0) {
    [[maybe_unused]] const ssize_t size = read(file, status.data(), status.size() - 1);
    close(file);
  }
  // Room is asked for what was freed since the peak, and for the allocation that may have failed. The harness
  // holds two copies of each array, so no buffer of the subject's is half of the peak.
  const std::int64_t peak = bytes_of(status.data(), "VmPeak:");
  const std::int64_t room =
      std::min(peak - bytes_of(status.data(), "VmSize:") + peak / 2 + allocators_step, most_room_asked);
  // Past a sanitizer's mmap, which would write the shadow of it all.
  const long area = syscall(SYS_mmap, nullptr, room, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (area != -1) syscall(SYS_munmap, area, room);
  return area == -1;
}

std::string complaint_of_shortage(std::string_view log) {
  for (const char* words : {
           "libgomp: Thread creation failed", "libgomp: Out of memory",
           "System unable to allocate necessary resources",  // LLVM's and Intel's OpenMP
           "Memory allocation failed",
           "instance of 'std::bad_alloc'",  // thrown where nothing can catch it
           "AddressSanitizer: out of memory", "AddressSanitizer: allocator is out of memory",
           "can't allocate memory",  // PyTorch
           "Cannot allocate memory",
           "Resource temporarily unavailable",  // std::thread, and fork
       }) {
    const std::size_t at = log.find(words);
    if (at == std::string_view::npos) continue;
    const std::size_t begin = log.rfind('\n', at) + 1;
    return std::string(log.substr(begin, log.find('\n', at) - begin));
  }
  return "";
}

bool has_memory_limit() {
  return limit_of(RLIMIT_AS) != RLIM_INFINITY || limit_of(RLIMIT_DATA) != RLIM_INFINITY;
}

std::int64_t kills_for_memory() {
  std::ifstream counts("/proc/vmstat");
  std::int64_t count = 0;
  for (std::string name; counts >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

}  // namespace layoutfuzz
