#pragma once

#include "harness/oracle/factor.hpp"

namespace layoutfuzz::tight {

/// Rows of a factor. Each is multiplied with each row of the other one, column by column.
struct Matrix {
  const Factor& factor;
  Axis rows;
  Axis columns;
  Axis targets;  ///< what each row adds to the position in the result, and to that in the bias
};

/// Where the sums go.
struct ProductOutput {
  reference::Result& sums;
  reference::Result* sizes;  ///< for the same sums of magnitudes, or null
  const double* bias;        ///< the last term of each, or null
  bool bounded;              ///< else only the values are written, and summed in any order
};

/// The elements of the rows that stay loaded while the other factor passes by: some of the last cache.
inline constexpr Index held_elements = 1 << 20;

/// Gives each number just what a `reference::Sum` of its products would, in the order of the columns.
void multiply(const Matrix& a, const Matrix& b, const ProductOutput& target);

/// The same for a target that is not `bounded`. It holds the rows of `a`.
void multiply_values(const Matrix& a, const Matrix& b, const ProductOutput& target);

}  // namespace layoutfuzz::tight
