#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

namespace layoutfuzz {
// Buffers between pages that cannot be touched. AddressSanitizer does not see into oneDNN; these do.

/// The end of a buffer that touches a guard page. A canary lies at the other.
enum class Guard { end, start };

/// For the buffers made from now on.
void set_guard(Guard guard);
Guard current_guard();

/// Poisoned bytes: a NaN in every float type, and an unlikely integer. Slack for `alignment` is canary too.
std::shared_ptr<std::byte> guarded_buffer(std::size_t bytes, std::size_t alignment = 1);

/// Says how a canary was overwritten since the last call, if one was, of any buffer live or released since.
std::optional<std::string> take_overrun();

/// Whether `take_overrun` would say something.
bool has_overrun();

/// Whether an address lies in a guard page. Safe in a signal handler.
bool is_guard_page(const void* address);

}  // namespace layoutfuzz
