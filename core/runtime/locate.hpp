#pragma once

#include <optional>

#include <layoutfuzz/core/array.hpp>

#include "core/runtime/transfer.hpp"

namespace layoutfuzz::core {

/// `x` where it lies, if one layout over its shape says that. The layout has a tag where it has no gaps.
std::optional<Memory> locate(const Array& x);

/// Where `x` starts, if it lies in that layout, whose dims have its count.
std::optional<std::byte*> locate_as(const Array& x, const Layout& layout);

/// `x` where it lies, in the simplest terms that fit it.
Region region_of(const Array& x);

bool is_blocked(const Array& x);
bool is_view_of_blocked(const Array& x);

}  // namespace layoutfuzz::core
