#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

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

/// Gives the buffer that holds `address` a name for messages, until the next `take_overrun`. The words are
/// not copied.
void name_buffer(const void* address, std::string_view name, std::string_view part = {});

/// For a handler of SIGSEGV, with its `si_addr` and its context. Says which buffer the access strayed from,
/// which way and how far. Empty if the address lies in no guard page.
std::array<char, 160> describe_fault(const void* address, const void* context);

}  // namespace layoutfuzz
