// Dequantize, compute, quantize: what scales and zero points mean, and what a product loses in narrow
// arithmetic.
#pragma once

#include <functional>
#include <optional>

#include <layoutfuzz/reference/tensor.hpp>

namespace layoutfuzz::reference {

/// How an array is cut into blocks that each have one scale or zero point, in oneDNN's terms.
struct Blocks {
  int mask = 0;  ///< a bit for each axis along which they differ
  Shape groups;  ///< the lengths of a block along the last two axes, or none for 1

  /// How many there are along each axis of `shape`.
  Shape counts(const Shape& shape) const;

  /// Names the block of each element of `shape`, in row-major order.
  View of_each(const Shape& shape) const;

  bool operator==(const Blocks&) const = default;
};

/// An operand with a scale and a zero point for each of its elements, as far as it has any.
struct Quantized {
  Tensor stored;
  std::optional<Tensor> scales;
  std::optional<Tensor> zero_points;
};

/// `(stored - zero_point) * scale`
Tensor dequantized(const Quantized& x);

/// `y / scale + zero_point`, where either may be null. Both broadcast to `y`.
void quantize(Result& y, const Tensor* scales, const Tensor* zero_points);

/// Quantizes `y` to a float type as the OCP Microscaling specification does, and gives the scales: for each
/// block the power of two that brings its largest element into the type's last binade. What lies beyond the
/// type's limit then is clamped.
Result quantize_dynamically(Result& y, const Blocks& blocks, DType type);

/// The same as NVFP4 does: a block's scale is its largest element over the type's limit, as the nearest
/// finite f8_e4m3. Nothing is promised below 1/8, to which later releases of oneDNN raise it.
Result quantize_to_nearest_scales(Result& y, const Blocks& blocks, DType type);

/// The numbers that a kernel may round to.
struct Precision {
  int digits = 24;
  int least_exponent = -149;
  double greatest = overflow;

  static Precision of(DType type);

  /// What both hold.
  Precision operator&(const Precision& other) const;
  bool operator==(const Precision&) const = default;
};

struct Arithmetic {
  Precision first;  ///< of a product's factors
  Precision second;
  Precision accumulator;
};

/// A sum of products of `a` and `b`, which `formula` gives, in bounds that allow for that arithmetic, and for
/// kernels that multiply out the zero points and apply the scales last. With `sizes`, the formula gets their
/// magnitudes, and is to take that of its bias too.
Result product(const Quantized& a, const Quantized& b, const Arithmetic& arithmetic,
               const std::function<Result(Tensor a, Tensor b, bool sizes)>& formula);

/// Allows for a softmax over `length` elements whose exponentials and their sum are kept in that precision.
void loosen_softmax(Result& y, Index length, const Precision& accumulator);

}  // namespace layoutfuzz::reference
