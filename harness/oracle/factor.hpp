#pragma once

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/reference/window.hpp>

#include "reference/losses.hpp"

namespace layoutfuzz::tight {

/// Offsets into up to three arrays that go together, such as elements, their scales and their zero points.
using Place = std::array<Index, 3>;

/// What each index of an axis adds to them.
using Axis = std::vector<Place>;

/// Two axes as one, in row-major order.
Axis operator*(const Axis& outer, const Axis& inner);

/// The axes from `first` on as one, without the last `spared`.
Axis joined(const std::vector<Axis>& axes, std::size_t first, std::size_t spared = 0);

/// So many rows are loaded and multiplied at once.
inline constexpr Index width = 4;

/// Stands where a window lies on no element, and so is no term of a sum. No element is loaded with this sign.
inline constexpr double gap = -0.0;

/// The scales or the zero points of a factor, one for each block.
struct Quantizer {
  std::vector<double> numbers;
  reference::Blocks blocks;
};

/// One of the two inputs of a product. It is read where it lies, and never copied whole.
struct Factor {
  const Expected* storage;
  reference::View view;
  std::optional<Quantizer> scales = {};
  std::optional<Quantizer> zero_points = {};
  bool as_sizes = false;  ///< it stands for the magnitudes of its terms, before any cancel
  bool has_gaps = false;

  std::vector<Axis> axes() const;

  /// Writes the dequantized elements of up to `width` rows, side by side, and the columns `stride` apart. The
  /// last row fills what is left.
  template <class Real>
  void load(std::span<const Place> rows, const Axis& columns, Real* panel, Index stride = width) const;

  reference::Losses losses(const reference::Precision& precision) const;
};

/// Images with their padding written out as gaps, so that each tap of each window lies at the sum of two
/// offsets. If the window slides over the result, the strides leave gaps too.
class Canvas {
 public:
  /// `others` are the spatial dims on the far side of the window.
  Canvas(const Factor& images, const reference::Window& window, const Shape& others, bool transposed);
  Canvas(const Canvas&) = delete;

  /// Its spatial dims.
  static Shape extent(const reference::Window& window, const Shape& others, bool transposed);

  Factor factor{&storage_, {}, {}, {}, false, true};
  Axis batch, channels, positions{Place{}}, taps{Place{}};

 private:
  Expected storage_;
};

}  // namespace layoutfuzz::tight
