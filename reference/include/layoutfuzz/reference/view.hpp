#pragma once

#include <cstdint>
#include <vector>

namespace layoutfuzz::reference {

using Index = std::int64_t;
using Shape = std::vector<Index>;

/// The number of elements of a shape.
inline Index count(const Shape& shape) {
  Index total = 1;
  for (const Index dim : shape) total *= dim;
  return total;
}

/// The coordinates of the element at row-major `position`.
Shape coordinates(Index position, const Shape& shape);

/// Which elements of a row-major storage an array names: `offset + sum(index[axis] * strides[axis])`.
struct View {
  Shape shape;
  Shape strides;
  Index offset = 0;

  /// All of a storage.
  static View whole(const Shape& shape);

  View slice(Index axis, Index begin, Index end, Index step) const;
  View at(Index axis, Index index) const;
  View permute(const Shape& order) const;

  /// Needs `contiguous()` and an equal count.
  View reshape(const Shape& new_shape) const;

  /// Broadcasts as NumPy does.
  View expand(const Shape& new_shape) const;

  /// Windows of `size` indices of an axis, `step` apart. That axis counts them, and a new last one runs along
  /// each.
  View unfold(Index axis, Index size, Index step) const;

  /// The positions from its first element to just past its last; 0 if it is empty.
  Index extent() const;

  /// False where each stride steps past all that the smaller ones reach, so that no element comes twice.
  bool may_overlap_itself() const;

  /// Whether the elements follow each other in the storage.
  bool contiguous() const;

  /// Whether both name the same elements in the same order, whatever their shapes.
  bool same_elements(const View& other) const;

  /// The same elements in the same order under the fewest axes, and at least one.
  View collapsed() const;

  /// Calls `visit(position)` with the storage position of each element, in row-major order.
  template <class Visit>
  void for_each(Visit visit) const {
    if (contiguous()) {
      for (Index position = offset, end = offset + count(shape); position < end; ++position) visit(position);
      return;
    }
    const View rows = collapsed();
    const Index length = rows.shape.back(), stride = rows.strides.back();
    Shape index(rows.shape.size() - 1, 0);
    Index first = offset;
    for (Index left = count(shape); left > 0; left -= length) {
      for (Index i = 0; i < length; ++i) visit(first + i * stride);
      for (std::size_t axis = index.size(); axis-- > 0;) {
        first += rows.strides[axis];
        if (++index[axis] < rows.shape[axis]) break;
        first -= rows.strides[axis] * rows.shape[axis];
        index[axis] = 0;
      }
    }
  }
};

}  // namespace layoutfuzz::reference
