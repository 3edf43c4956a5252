#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <layoutfuzz/core/dtype.hpp>
#include <layoutfuzz/core/layout.hpp>

namespace layoutfuzz::core {

struct View;

/// A cheap handle to elements of a shared storage. Its shape, strides and offset refer to the storage's
/// logical, row-major order, so they mean the same whatever the physical layout is. Views never copy.
/// Arrays of distinct storages may be used from different threads, and so may arrays that nobody writes.
class Array {
 public:
  /// New storage with undefined elements. `layout` is a oneDNN tag, or empty for row-major.
  explicit Array(const Shape& shape, DType dtype = DType::f32, std::string_view layout = {});

  /// New storage that holds `values`, which are in row-major order.
  static Array from(std::span<const double> values, const Shape& shape, DType dtype = DType::f32,
                    std::string_view layout = {});

  const Shape& shape() const;
  DType dtype() const;
  std::size_t rank() const { return shape().size(); }
  Index size() const { return count(shape()); }

  /// The physical layout of the whole storage. Its dims may differ from `shape()`, even in rank.
  const Layout& storage_layout() const;

  /// Whether the elements follow each other in the storage's logical order.
  bool is_contiguous() const;
  bool shares_storage(const Array& other) const;

  /// Indices `begin`, `begin + step` and so on below `end`, of one axis.
  Array slice(Index axis, Index begin, Index end, Index step = 1) const;

  /// One index of an axis, without that axis.
  Array at(Index axis, Index index) const;

  /// Needs `is_contiguous()` and an equal count.
  Array reshape(const Shape& shape) const;

  /// Axis `i` of the result is axis `order[i]` of this array.
  Array permute(const Shape& order) const;

  /// Broadcasts as NumPy does. The result, and every view of it, is read-only.
  Array expand(const Shape& shape) const;

  /// Windows of `size` indices of an axis, `step` apart. That axis counts them, and a new last one runs along
  /// each. Where they overlap, the result and every view of it is read-only.
  Array unfold(Index axis, Index size, Index step = 1) const;

  /// The elements at `offset + sum(index[axis] * strides[axis])` of this array, which is contiguous and has
  /// them all. The result is read-only unless each stride steps past all that the smaller ones reach.
  Array as_strided(const Shape& shape, const Shape& strides, Index offset = 0) const;

  /// The same bits as another type of the same width.
  Array bitcast(DType dtype) const;

  /// The whole storage under a new shape and type, row-major, with undefined elements. They must fit the
  /// bytes of the storage's elements as first made. Every earlier handle to the storage ends.
  Array reuse(const Shape& shape, DType dtype) const;

  /// Changes the physical layout of the whole storage, and keeps its values and its aliases. The tag
  /// applies to `dims`, which must have the storage's count.
  void relayout(std::string_view tag, const Shape& dims) const;

  /// The same, for an array that has its storage's count, over this array's shape.
  void relayout(std::string_view tag) const { relayout(tag, shape()); }

  /// The elements in row-major order.
  std::vector<double> read() const;

  /// For the core's own use. `view()` throws if a reuse has ended this handle.
  explicit Array(View view);
  const View& view() const;

 private:
  std::shared_ptr<const View> view_;
};

}  // namespace layoutfuzz::core
