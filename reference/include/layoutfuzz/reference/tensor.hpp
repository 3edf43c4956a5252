#pragma once

#include <functional>
#include <vector>

#include <layoutfuzz/reference/dtype.hpp>
#include <layoutfuzz/reference/view.hpp>

namespace layoutfuzz::reference {

/// An operand: row-major values.
struct Tensor {
  Shape shape;
  std::vector<double> values;
  DType shared_type = DType::f32;  ///< its type, if the operator's result has that type too
  std::vector<float> bounds = {};  ///< of values that a kernel has to compute first; empty if all are given
  DType type = DType::f32;         ///< of its array

  Number operator[](Index position) const {
    return bounds.empty() || bounds[position] == 0 ? values[position]
                                                   : Number::within(values[position], bounds[position]);
  }
};

/// What an operator should give, in row-major order, before it is rounded to the output's type.
struct Result {
  Shape shape;
  std::vector<Number> numbers;
  Index terms = 1;                      ///< the length of the longest sum behind one number
  Interval range{-infinity, infinity};  ///< of the function, which no rounding excuses leaving
  bool has_ties = false;  ///< some bounds span a choice that is open, and so are as wide in any precision

  explicit Result(Shape result_shape, Index longest_sum = 1);
  Number& operator[](Index position) { return numbers[position]; }
};

/// A result as the operand of a further formula.
Tensor as_operand(const Result& y);

/// Adds an element of `x`, times an exact factor.
inline void add_product(Sum& total, double factor, const Tensor& x, Index position) {
  total.add_product(factor, x.values[position]);
  if (!x.bounds.empty() && x.bounds[position] > 0)
    total.add(Number::within(0, std::fabs(factor) * x.bounds[position]));
}

/// Sums of the products of two operands, plus a third if it is not null. It reads only their values.
using Product = std::function<Result(const Tensor& a, const Tensor& b, const Tensor* bias)>;

/// Widens `y`, which `product` gave, by what the bounds of its operands can do to it.
void inherit_bounds(Result& y, const Product& product, const Tensor& a, const Tensor& b, const Tensor* bias);

/// The elements of `storage` that `view` names.
Tensor gather(const std::vector<double>& storage, const View& view);

/// `x` repeated to `shape`, as NumPy broadcasts.
Tensor broadcast(const Tensor& x, const Shape& shape);

/// A shape seen as the three dims before, along and after one axis.
struct Lanes {
  Index outer = 1;
  Index length = 1;
  Index inner = 1;

  Lanes(const Shape& shape, Index axis);
  Index at(Index o, Index i, Index n) const { return (o * length + i) * inner + n; }

  /// Calls `visit(o, n)` for each lane.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Index o = 0; o < outer; ++o) {
      for (Index n = 0; n < inner; ++n) visit(o, n);
    }
  }
};

/// The dims after the batch and the channels.
Shape spatial(const Shape& shape);

}  // namespace layoutfuzz::reference
