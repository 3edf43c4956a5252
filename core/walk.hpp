#pragma once

#include <array>
#include <utility>

#include <layoutfuzz/core/layout.hpp>

namespace layoutfuzz::core {

/// Gives the offset of each element of a layout in turn, in row-major order.
class Walk {
 public:
  explicit Walk(Layout layout) : layout_(std::move(layout)) {}

  /// Over row-major elements of shape `from`, repeated to `to` as NumPy broadcasts.
  static Walk broadcasting(const Shape& from, const Shape& to) {
    Layout layout = Layout::row_major(with_rank(from, to.size()));
    for (std::size_t axis = 0; axis < to.size(); ++axis) {
      if (layout.dims[axis] != to[axis]) layout.strides[axis] = 0;
    }
    layout.dims = to;
    return Walk(std::move(layout));
  }

  Index next() {
    if (left_ == 0) start_run();
    --left_;
    return std::exchange(offset_, offset_ + stride_);
  }

 private:
  // Finds the next elements that lie evenly along the last axis longer than 1.
  void start_run();

  Layout layout_;
  std::array<Index, max_rank> index_{};  // of the next run's first element
  std::array<Index, max_rank> part_{};   // what each axis adds to that element's offset
  Index first_ = 0;                      // their sum
  Index offset_ = 0;
  Index stride_ = 0;
  Index left_ = 0;
};

}  // namespace layoutfuzz::core
