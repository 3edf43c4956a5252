#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <deque>
#include <list>
#include <new>
#include <utility>
#include <vector>

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>

namespace layoutfuzz {
namespace {

// Wide enough to catch a stride, not just a tail, and whole pages of 4, 16 or 64 KiB.
constexpr std::size_t guard_bytes = 1 << 16;
constexpr std::size_t canary_bytes = 512;
constexpr std::size_t largest_pooled = 1 << 22;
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

struct Name {
  const void* address = nullptr;
  std::string_view name, part;
};

using Text = std::array<char, 160>;

const char* verb_of([[maybe_unused]] const void* context) {
#ifdef __x86_64__
  constexpr greg_t is_write = 2;
  if (context != nullptr)
    return (static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR] & is_write) != 0 ? "writes"
                                                                                                 : "reads";
#endif
  return "touches";
}

// Not `memcmp`, whose masked loads are very slow beside a guard page.
bool is_intact(const std::byte* first, std::size_t bytes) {
  std::byte changed{};
  for (std::size_t i = 0; i < bytes; ++i) changed |= first[i] ^ canary;
  return changed == std::byte{};
}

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

  const Slot* slot_around(const std::byte* address) const {
    const auto found = std::find_if(slots_.begin(), slots_.end(), [&](const Slot& slot) {
      return slot.first != nullptr && address >= slot.first - guard_bytes &&
             address < slot.first + slot.capacity + guard_bytes;
    });
    return found == slots_.end() ? nullptr : &*found;
  }

  // It allocates nothing, since a signal handler calls it. A fault shows only the first byte that strayed.
  Text describe(const Slot& slot, const std::byte* address, const char* verb, bool is_farthest) const {
    const auto named = std::find_if(names.rbegin(), names.rend(), [&](const Name& one) {
      return one.address >= slot.data && one.address < slot.data + slot.bytes;
    });
    std::array<char, 64> buffer{};
    if (named == names.rend()) {
      std::snprintf(buffer.data(), buffer.size(),
                    names.empty() ? "a buffer" : "the scratchpad or another buffer");
    } else {
      std::snprintf(buffer.data(), buffer.size(), "the %.*s%s%.*s buffer",
                    static_cast<int>(named->name.size()), named->name.data(), named->part.empty() ? "" : " ",
                    static_cast<int>(named->part.size()), named->part.empty() ? "" : named->part.data());
    }
    const bool is_before = address < slot.data;
    const std::ptrdiff_t distance = is_before ? slot.data - address : address - (slot.data + slot.bytes) + 1;
    Text text{};
    std::snprintf(text.data(), text.size(), "%s %s%td byte%s %s of %s of %zu bytes", verb,
                  is_farthest ? "" : "at least ", distance, distance == 1 ? "" : "s",
                  is_before ? "before the start" : "past the end", buffer.data(), slot.bytes);
    return text;
  }

  Guard guard = Guard::end;
  std::vector<Name> names;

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
    const auto check = [&](std::byte* first, std::size_t bytes) {
      if (is_intact(first, bytes)) return;
      const bool is_before = first < slot.data;
      const std::byte* const end = is_before ? first : first + bytes - 1;
      const std::byte* farthest = end;
      while (*farthest == canary) farthest += is_before ? 1 : -1;
      if (!overrun_) overrun_ = describe(slot, farthest, "writes", farthest != end).data();
      std::fill_n(first, bytes, canary);
    };
    check(slot.data - slot.before(), slot.before());
    check(slot.data + slot.bytes, slot.after());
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

std::optional<std::string> take_overrun() {
  std::optional<std::string> overrun = std::exchange(pool().overrun(), std::nullopt);
  pool().names.clear();
  return overrun;
}

bool has_overrun() { return pool().overrun().has_value(); }

void name_buffer(const void* address, std::string_view name, std::string_view part) {
  pool().names.push_back({address, name, part});
}

Text describe_fault(const void* address, const void* context) {
  const auto* byte = static_cast<const std::byte*>(address);
  const Slot* slot = pool().slot_around(byte);
  return slot != nullptr ? pool().describe(*slot, byte, verb_of(context), false) : Text{};
}

}  // namespace layoutfuzz
