// A library that puts PyTorch's memory between guard pages. An interpreter loads it before PyTorch, so that
// these two functions take the place of c10's.
#include <atomic>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <utility>

#include <sys/mman.h>
#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>

#include "harness/python/guards/status.hpp"

namespace {

constexpr std::size_t c10_alignment = 64;

struct Buffers {
  std::mutex mutex;  // kernels allocate inside parallel regions
  std::unordered_map<void*, std::shared_ptr<std::byte>> live;
};

// Never destroyed, since PyTorch's own statics release memory at exit.
Buffers& buffers() {
  static Buffers& only = *new Buffers;
  return only;
}

std::atomic<bool> outlives_faults = false, has_faulted = false;

bool open_page(void* address) {
  const auto size = static_cast<std::size_t>(getpagesize());
  auto* page = static_cast<std::byte*>(address) - reinterpret_cast<std::uintptr_t>(address) % size;
  return mprotect(page, size, PROT_READ | PROT_WRITE) == 0;
}

// On return the instruction runs again.
void on_fault(int signal, siginfo_t* info, void* context) {
  const auto stray = layoutfuzz::describe_fault(info->si_addr, context);
  if (stray[0] != '\0' && outlives_faults && open_page(info->si_addr)) {
    has_faulted = true;
    return;
  }
  if (stray[0] != '\0' && write(STDERR_FILENO, stray.data(), stray.size()) > 0)
    _exit(layoutfuzz::python::guard_status);
  std::signal(signal, SIG_DFL);
}

}  // namespace

#pragma GCC visibility push(default)

namespace c10 {

void* alloc_cpu(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const std::lock_guard lock(buffers().mutex);
  std::shared_ptr<std::byte> buffer = layoutfuzz::guarded_buffer(bytes, c10_alignment);
  void* data = buffer.get();
  buffers().live[data] = std::move(buffer);
  return data;
}

void free_cpu(void* data) {
  const std::lock_guard lock(buffers().mutex);
  buffers().live.erase(data);
}

}  // namespace c10

extern "C" {

void layoutfuzz_watch_guards() {
  struct sigaction handler {};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, nullptr);
}

/// From now on, a guard page that is touched is opened, and counts as an overrun.
void layoutfuzz_outlive_faults() { outlives_faults = true; }

void layoutfuzz_set_guard(int at_start) {
  layoutfuzz::set_guard(at_start != 0 ? layoutfuzz::Guard::start : layoutfuzz::Guard::end);
}

/// Null if no canary was overwritten. The text lasts until the next call.
const char* layoutfuzz_take_overrun() {
  static std::optional<std::string> overrun;
  const std::lock_guard lock(buffers().mutex);
  overrun = layoutfuzz::take_overrun();
  if (has_faulted.exchange(false)) overrun = "touches a guard page beside a buffer";
  return overrun ? overrun->c_str() : nullptr;
}
}

#pragma GCC visibility pop
