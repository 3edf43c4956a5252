#pragma once

#include <array>
#include <utility>

#include <layoutfuzz/core/layout.hpp>

namespace layoutfuzz::core {

/// `length` offsets, `stride` apart.
struct Run {
  Index offset = 0;
  Index stride = 0;
  Index length = 0;
};

/// The same offsets in the same row-major order, over as few axes as will do, but at least one.
Layout merged(Layout layout);

/// The offsets at the row-major positions `positions` of `layout`, for as long as they are evenly spaced.
Run offsets_at(const Layout& layout, Run positions);

/// Gives the offset of each element of a layout in turn, in row-major order.
class Walk {
 public:
  explicit Walk(Layout layout);

  /// Over row-major elements of shape `from`, repeated to `to` as NumPy broadcasts.
  static Walk broadcasting(const Shape& from, const Shape& to);

  Index next() {
    if (run_.length == 0) run_ = next_run();
    --run_.length;
    return std::exchange(run_.offset, run_.offset + run_.stride);
  }

  /// Instead of `next`: the next elements that lie evenly along the last axis.
  Run next_run();

 private:
  Layout layout_;
  std::array<Index, max_rank> index_{};  // of the next run's first element
  std::array<Index, max_rank> part_{};   // what each axis adds to that element's offset
  Index first_ = 0;                      // their sum
  Index stride_;                         // of every run
  Index longest_;
  Run run_;
};

}  // namespace layoutfuzz::core
