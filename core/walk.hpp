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
    const Index current = offset_;
    for (std::size_t axis = layout_.dims.size(); axis-- > 0;) {
      if (++index_[axis] == layout_.dims[axis]) index_[axis] = 0;
      const Index part =
          layout_.blocks.empty() ? index_[axis] * layout_.strides[axis] : layout_.offset(axis, index_[axis]);
      offset_ += part - std::exchange(part_[axis], part);
      if (index_[axis] != 0) break;
    }
    return current;
  }

 private:
  Layout layout_;
  std::array<Index, max_rank> index_{};
  std::array<Index, max_rank> part_{};  // what each axis adds to the offset now
  Index offset_ = 0;
};

}  // namespace layoutfuzz::core
