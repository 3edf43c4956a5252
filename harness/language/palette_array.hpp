// The contents of a large array in one byte an element, where a double would take eight.
#pragma once

#include <algorithm>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {

/// Row-major elements that take at most 256 values.
struct PaletteArray {
  std::vector<double> numbers;
  std::vector<std::uint8_t> codes;  ///< for each element, which of them it is

  double operator[](Index position) const { return numbers[codes[position]]; }

  /// The elements that `view` names.
  std::vector<double> values(const reference::View& view) const;
  std::vector<double> values() const { return values(reference::View::whole({std::ssize(codes)})); }
};

/// The oracle keeps an array of at least so many elements in this form, for as long as it is only read.
inline constexpr Index least_palette_elements = 1 << 16;

/// What `fill` gives, or null if it draws from more than 256 numbers.
std::shared_ptr<const PaletteArray> palette_fill(const Step& step, DType dtype, Index size);

/// Whether a storage has just these elements, and zeros for padding.
bool holds(const Raw& raw, const PaletteArray& contents);

/// A subject that can make an array without a double for each element.
class TakesPaletteArrays {
 public:
  virtual Skip make_from_palette(const ArrayInfo& array, const std::string& layout,
                                 const PaletteArray& contents) = 0;

 protected:
  ~TakesPaletteArrays() = default;
};

/// The axis before which `dims` are best cut into rows and columns, so that both are few.
std::size_t middle_axis(const Shape& dims);

inline constexpr Index tile_length = 128;

/// Calls `visit(row, first_column, end_column)` tile by tile, so that a layout may be transposed and still
/// stay in the cache.
template <class Visit>
void for_each_tile(Index rows, Index columns, Visit visit) {
  for (Index top = 0; top < rows; top += tile_length) {
    for (Index left = 0; left < columns; left += tile_length) {
      for (Index row = top; row < std::min(rows, top + tile_length); ++row)
        visit(row, left, std::min(columns, left + tile_length));
    }
  }
}

}  // namespace layoutfuzz
