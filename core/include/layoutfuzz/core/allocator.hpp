#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace layoutfuzz::core {

/// Bytes that are released with their last owner.
using Buffer = std::shared_ptr<std::byte>;

/// Whether both point into one allocation.
inline bool same_owner(const Buffer& a, const Buffer& b) { return !a.owner_before(b) && !b.owner_before(a); }

/// Gives `bytes` bytes. oneDNN runs fastest on them at a multiple of `alignment`.
using Allocator = std::function<Buffer(std::size_t bytes, std::size_t alignment)>;

/// Replaces the source of all buffers and scratchpads, and returns the earlier one. No other thread may
/// be inside the core meanwhile.
Allocator set_allocator(Allocator allocator);

/// A buffer of undefined contents from the current allocator.
Buffer allocate(std::size_t bytes);

}  // namespace layoutfuzz::core
