// The two halves of `product`, for a caller that has its sums from elsewhere.
#pragma once

#include <layoutfuzz/reference/quantization.hpp>

namespace layoutfuzz::reference {

/// What a kernel may make of one factor of a product. Each member is the worst over its elements.
struct Losses {
  double lost = 0;         ///< the share of an element's size that rounding takes
  double least_scale = 1;  ///< above zero, and at most 1
  bool is_whole = true;

  /// The scale and the zero point are null if the factor has none.
  void note(double stored, const double* scale, const double* zero_point, const Precision& precision);
  void note_scale(double scale);

  bool operator==(const Losses&) const = default;
};

/// Widens the bounds of `y`. `sizes` is the same formula on the magnitudes of all terms, before any cancel.
void allow_for(Result& y, const Result& sizes, const Losses& first, const Losses& second,
               bool has_zero_points, const Precision& accumulator);

}  // namespace layoutfuzz::reference
