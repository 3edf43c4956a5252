#pragma once

#include "harness/language/palette_array.hpp"
#include "harness/lowering/types.hpp"

namespace layoutfuzz::subjects {

/// A storage of the bare subject: guarded bytes in a layout. No oneDNN call makes or fills it.
struct Storage {
  core::DType dtype = core::DType::f32;
  core::Layout layout;
  std::shared_ptr<std::byte> data;
  std::size_t allocated = 0;

  Storage() = default;

  /// Its padding is zero, and its elements are poisoned.
  Storage(core::DType type, core::Layout own_layout);

  std::span<std::byte> bytes() const { return {data.get(), allocated}; }
  Raw raw() const { return lowering::raw_of(data.get(), dtype, layout); }

  /// `values` are in row-major order.
  void fill(std::span<const double> values) const;

  /// Makes room behind its elements.
  void grow_to(std::size_t bytes);

  /// Makes it row-major under a new shape and type, in the same bytes if they fit.
  void reuse(core::DType type, const Shape& shape);
};

/// Writes the elements, and leaves the padding alone.
void fill_from_palette(std::byte* data, core::DType dtype, const core::Layout& layout,
                       const PaletteArray& contents);

}  // namespace layoutfuzz::subjects
