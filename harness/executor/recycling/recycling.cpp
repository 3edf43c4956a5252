// oneDNN maps a buffer for each kernel that it generates, protects it twice and unmaps it. On new shapes
// those system calls and their page faults take a fifth of a run. So a buffer that has held code is kept, and
// goes to the next `mmap` from the same call site.
#include "harness/executor/recycling/recycling.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <span>

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace layoutfuzz::executor {
namespace {

constexpr std::size_t buffer_bytes = 256 << 10;
constexpr int writable = PROT_READ | PROT_WRITE;

struct CodeBuffer {
  void* address = nullptr;
  const void* site = nullptr;
  bool is_executable = false;
  bool is_spare = false;
};

// An allocator maps memory before any constructor has run, so nothing here allocates.
constinit std::mutex mutex;
constinit std::array<CodeBuffer, 512> table;
constinit std::span<CodeBuffer> buffers(table.data(), 0);

CodeBuffer* buffer_at(const void* address) {
  const auto found = std::ranges::find(buffers, address, &CodeBuffer::address);
  return found != buffers.end() ? &*found : nullptr;
}

void forget(CodeBuffer& buffer) {
  buffer = buffers.back();
  buffers = buffers.first(buffers.size() - 1);
}

// A kernel that reads past its own end finds zeros, as in a new buffer, and one that was freed cannot run.
void wipe(void* address) {
  constexpr std::size_t page = 4096 / sizeof(std::uint64_t);
  const std::span words(static_cast<std::uint64_t*>(address), buffer_bytes / sizeof(std::uint64_t));
  constexpr std::array<std::uint64_t, page> zeros{};
  for (std::size_t at = 0; at < words.size() && !std::ranges::equal(words.subspan(at, page), zeros);
       at += page)
    std::ranges::fill(words.subspan(at, page), 0);
#ifdef __x86_64__
  words[0] = 0x0B0F;  // ud2; on AArch64, zeros are no instruction
#endif
}

void* map(void* address, std::size_t bytes, int protection, int flags, int file, off_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, bytes, protection, flags, file, offset));
}

void* take(const void* site) {
  const std::lock_guard lock(mutex);
  for (CodeBuffer& buffer : buffers) {
    if (!buffer.is_spare || buffer.site != site) continue;
    buffer.is_spare = false;
    return buffer.address;
  }
  void* address = map(nullptr, buffer_bytes, writable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) return address;
  if (CodeBuffer* unmapped_otherwise = buffer_at(address)) forget(*unmapped_otherwise);
  if (buffers.size() < table.size()) {
    buffers = {table.data(), buffers.size() + 1};
    buffers.back() = {address, site};
  }
  return address;
}

bool keep(void* address) {
  const std::lock_guard lock(mutex);
  CodeBuffer* buffer = buffer_at(address);
  if (buffer == nullptr) return false;
  if (!buffer->is_executable) {
    forget(*buffer);
    return false;
  }
  wipe(address);
  buffer->is_spare = true;
  return true;
}

}  // namespace

bool is_protected_already(void* address, std::size_t bytes, int protection) {
  if (bytes != buffer_bytes) return false;
  const std::lock_guard lock(mutex);
  CodeBuffer* buffer = buffer_at(address);
  if (buffer == nullptr) return false;
  const bool stays = buffer->is_executable && (protection & writable) == writable;
  buffer->is_executable = stays || (protection == (writable | PROT_EXEC) &&
                                    syscall(SYS_mprotect, address, bytes, protection) == 0);
  return buffer->is_executable;
}

}  // namespace layoutfuzz::executor

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::noinline]] void* mmap(void* address, std::size_t bytes, int protection, int flags, int file,
                                        off_t offset) noexcept {
  using namespace layoutfuzz::executor;
  const bool may_be_for_code = address == nullptr && bytes == buffer_bytes && protection == writable &&
                               flags == (MAP_PRIVATE | MAP_ANONYMOUS);
  return may_be_for_code ? take(__builtin_return_address(0))
                         : map(address, bytes, protection, flags, file, offset);
}

extern "C" int munmap(void* address, std::size_t bytes) noexcept {
  using namespace layoutfuzz::executor;
  return bytes == buffer_bytes && keep(address) ? 0 : static_cast<int>(syscall(SYS_munmap, address, bytes));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
