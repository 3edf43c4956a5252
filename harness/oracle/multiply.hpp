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

/// Gives each number just what a `reference::Sum` of its products would, in the order of the columns.
void multiply(const Matrix& a, const Matrix& b, const ProductOutput& target);

}  // namespace layoutfuzz::tight
