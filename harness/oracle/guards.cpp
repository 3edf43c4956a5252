#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <list>
#include <new>
#include <utility>
#include <vector>

#include <sys/mman.h>
#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>

namespace layoutfuzz {
namespace {

// Wide enough to catch a stride, not just a tail, and whole pages of 4, 16 or 64 KiB.
constexpr std::size_t guard_bytes = 1 << 16;
constexpr std::size_t canary_bytes = 512;
constexpr std::size_t largest_pooled = 1 << 20;
constexpr std::byte canary{0xA7};

struct Slot {
  std::byte* first = nullptr;  // of the accessible bytes; null if it was given back to the system
  std::size_t capacity = 0;
  std::byte* data = nullptr;  // of the buffer that is in it now
  std::size_t bytes = 0;
  std::list<Slot*>::iterator among_live{};

  std::size_t before() const { return std::min<std::size_t>(data - first, canary_bytes); }
  std::size_t after() const { return std::min<std::size_t>(first + capacity - data - bytes, canary_bytes); }
};

class Pool {
 public:
  Slot& take(std::size_t bytes, std::size_t alignment) {
    static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t needed = bytes + alignment + canary_bytes;
    const std::size_t capacity =
        needed > largest_pooled ? (needed + page - 1) / page * page : std::bit_ceil(std::max(needed, page));
    std::vector<Slot*>& idle = idle_[std::bit_width(capacity)];
    Slot& slot = capacity <= largest_pooled && !idle.empty() ? *pop(idle) : map(capacity);
    slot.bytes = bytes;
    slot.data = guard == Guard::start ? slot.first : slot.first + (capacity - bytes) / alignment * alignment;
    std::fill_n(slot.data - slot.before(), slot.before(), canary);
    std::fill_n(slot.data + bytes, slot.after(), canary);
    poison(slot.data, bytes);
    slot.among_live = live_.insert(live_.end(), &slot);
    return slot;
  }

  void give_back(Slot& slot) {
    inspect(slot);
    live_.erase(slot.among_live);
    if (slot.capacity <= largest_pooled) return idle_[std::bit_width(slot.capacity)].push_back(&slot);
    munmap(std::exchange(slot.first, nullptr) - guard_bytes, slot.capacity + 2 * guard_bytes);
    unmapped_.push_back(&slot);
  }

  std::optional<std::string>& overrun() {
    for (const Slot* slot : live_) inspect(*slot);
    return overrun_;
  }

  bool is_guard_page(const std::byte* address) const {
    return std::any_of(slots_.begin(), slots_.end(), [&](const Slot& slot) {
      return slot.first != nullptr && address >= slot.first - guard_bytes &&
             address < slot.first + slot.capacity + guard_bytes;
    });
  }

  Guard guard = Guard::end;

 private:
  static Slot* pop(std::vector<Slot*>& slots) {
    Slot* last = slots.back();
    slots.pop_back();
    return last;
  }

  static void poison(std::byte* data, std::size_t bytes) {
    static const auto pattern = [] {
      std::array<std::uint16_t, 2048> words{};
      words.fill(0x7FF1);
      return words;
    }();
    for (std::size_t done = 0; done < bytes; done += sizeof pattern)
      std::memcpy(data + done, pattern.data(), std::min(sizeof pattern, bytes - done));
  }

  Slot& map(std::size_t capacity) {
    void* area = mmap(nullptr, capacity + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) throw std::bad_alloc();
    std::byte* first = static_cast<std::byte*>(area) + guard_bytes;
    if (mprotect(first, capacity, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    // Faulting in a large buffer page by page takes longer than filling it.
    if (capacity > largest_pooled) madvise(first, capacity, MADV_HUGEPAGE);
    Slot& slot = unmapped_.empty() ? slots_.emplace_back() : *pop(unmapped_);
    return slot = {first, capacity};
  }

  void inspect(const Slot& slot) {
    static const std::vector<std::byte> intact(canary_bytes, canary);
    const auto check = [&](std::byte* first, std::size_t bytes, const char* where) {
      if (std::memcmp(first, intact.data(), bytes) == 0) return;
      if (!overrun_)
        overrun_ = "bytes " + std::string(where) + " a buffer of " + std::to_string(slot.bytes) +
                   " bytes were overwritten";
      std::fill_n(first, bytes, canary);
    };
    check(slot.data - slot.before(), slot.before(), "before");
    check(slot.data + slot.bytes, slot.after(), "after");
  }

  std::deque<Slot> slots_;
  std::list<Slot*> live_;
  std::vector<Slot*> unmapped_;
  std::array<std::vector<Slot*>, 65> idle_;  // by the width of their capacity
  std::optional<std::string> overrun_;
};

// Never destroyed, so that a buffer may outlive any other static.
Pool& pool() {
  static Pool& only = *new Pool;
  return only;
}

}  // namespace

void set_guard(Guard guard) { pool().guard = guard; }

Guard current_guard() { return pool().guard; }

std::shared_ptr<std::byte> guarded_buffer(std::size_t bytes, std::size_t alignment) {
  Slot& slot = pool().take(bytes, alignment);
  return {slot.data, [&slot](std::byte* /*data*/) { pool().give_back(slot); }};
}

std::optional<std::string> take_overrun() { return std::exchange(pool().overrun(), std::nullopt); }

bool has_overrun() { return pool().overrun().has_value(); }

bool is_guard_page(const void* address) {
  return pool().is_guard_page(static_cast<const std::byte*>(address));
}

}  // namespace layoutfuzz
