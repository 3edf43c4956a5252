#pragma once

#include <optional>

#include <layoutfuzz/core/memory.hpp>

namespace layoutfuzz::core {

/// Any array's elements: all of `memory`, or those at the logical positions `start + view` of it.
struct Region {
  Memory memory;
  std::optional<Layout> view;
  Index start = 0;
};

enum class Transfer {
  replace,
  add,
  keep_bits,  ///< as `replace`, within one type, so that a view as another type sees no change
};

/// Moves elements in row-major order and converts their type. The two have equal counts and no overlap.
void transfer(const Region& from, const Region& to, Transfer mode = Transfer::replace);

}  // namespace layoutfuzz::core
