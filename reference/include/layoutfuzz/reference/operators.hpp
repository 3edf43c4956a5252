// The meaning of every operator, in the most obvious loops. Operands are valid: the caller has checked
// their shapes. Where a function takes `shape`, that is the shape of its result. An optional operand is a
// pointer, and null when absent.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <layoutfuzz/reference/tensor.hpp>
#include <layoutfuzz/reference/window.hpp>

namespace layoutfuzz::reference {

// movement.cpp

/// `(x - zero_point) * scale`, in row-major order.
Result copy(const Tensor& x, const Shape& shape, double scale = 1, double zero_point = 0);
Result flip(const Tensor& x, Index axis);
Result concat(std::span<const Tensor> parts, Index axis, const Shape& shape);

/// Sees the axis as `groups` rows, and transposes it.
Result shuffle(const Tensor& x, Index axis, Index groups);
Result resample_nearest(const Tensor& x, const Shape& shape);
Result resample_linear(const Tensor& x, const Shape& shape);

/// The gradient of the source of a resampling, which has that shape.
Result resample_grad(const Tensor& dy, bool linear, const Shape& shape);

Result fill(const Shape& shape, double value);

/// What lies beyond an edge, as in NumPy: `value`, the mirror image without the edge, the edge again, or the
/// other end.
enum class Padding { constant, reflect, edge, wrap };

/// `x` begins at the indices `before`.
Result pad(const Tensor& x, const Shape& before, Padding mode, double value, const Shape& shape);

// indexing.cpp. An index counts modulo the axis's length, and broadcasts on the other axes.

Result take_along_axis(const Tensor& x, const Tensor& index, Index axis, const Shape& shape);

/// Of several different updates that replace one element, any may stay.
Result put_along_axis(const Tensor& x, const Tensor& index, const Tensor& updates, Index axis, bool adds);

/// The first index of the greatest element.
Result argmax(const Tensor& x, Index axis, const Shape& shape);

// binary.cpp

struct BinaryFunction {
  std::string_view name;
  Number (*apply)(Number a, Number b);
};
std::span<const BinaryFunction> binary_functions();
Result binary(const BinaryFunction& function, const Tensor& a, const Tensor& b, const Shape& shape);
Number prelu(Number x, Number slope);
Result prelu(const Tensor& x, const Tensor& slope);

/// The gradients of `x` and of the slope.
std::vector<Result> prelu_grad(const Tensor& x, const Tensor& slope, const Tensor& dy);

/// `a` where the condition is not zero, and else `b`.
Result select(const Tensor& a, const Tensor& b, const Tensor& condition, const Shape& shape);

// eltwise.cpp

struct UnaryFunction {
  std::string_view name;
  std::vector<double> defaults;  ///< of alpha and beta, as far as it takes them
  Number (*apply)(Number x, double alpha, double beta);
  Number (*derivative)(Number x, double alpha, double beta);  ///< null where there is none
  Interval (*range)(double alpha, double beta) = nullptr;     ///< null where it has no exact limit
};
std::span<const UnaryFunction> unary_functions();
const UnaryFunction& unary_function(std::string_view name);
Result eltwise(const UnaryFunction& function, const Tensor& x, double alpha, double beta);
Result eltwise_grad(const UnaryFunction& function, const Tensor& x, const Tensor& dy, double alpha,
                    double beta);

// reduction.cpp

Result sum(std::span<const Tensor> terms, std::span<const double> scales);
Result cumsum(const Tensor& x, Index axis);

enum class Reduction { sum, mean, min, max };

/// Reduces the axes on which `shape` is 1.
Result reduce(const Tensor& x, Reduction mode, const Shape& shape);

Result reduce_product(const Tensor& x, const Shape& shape);

/// The sum of `|x|^p`, plus `epsilon` or else at least that, and perhaps its root.
struct LpNorm {
  double p = 2;
  double epsilon = 0;
  bool adds_epsilon = true;
  bool takes_root = true;
};
Result reduce_norm(const Tensor& x, const LpNorm& norm, const Shape& shape);

// convolution.cpp. Weights are O x I/groups x kernel.

Result conv(const Tensor& x, const Tensor& w, const Tensor* bias, const Window& window, Index groups,
            const Shape& shape);
Result deconv(const Tensor& x, const Tensor& w, const Tensor* bias, const Window& window, Index groups,
              const Shape& shape);
Result conv_grad_data(const Tensor& dy, const Tensor& w, const Window& window, Index groups,
                      const Shape& shape);
Result conv_grad_weights(const Tensor& x, const Tensor& dy, const Window& window, Index groups,
                         const Shape& shape);

Result deconv_grad_data(const Tensor& dy, const Tensor& w, const Window& window, Index groups,
                        const Shape& shape);
Result deconv_grad_weights(const Tensor& x, const Tensor& dy, const Window& window, Index groups,
                           const Shape& shape);

/// The total of each channel.
Result bias_grad(const Tensor& dy);

// matmul.cpp

Result matmul(const Tensor& a, const Tensor& b, const Tensor* bias, const Shape& shape);

/// `x` is N x I and `w` is O x I, where I may span several dims.
Result dense(const Tensor& x, const Tensor& w, const Tensor* bias);
Result dense_grad_data(const Tensor& dy, const Tensor& w, const Shape& shape);
Result dense_grad_weights(const Tensor& x, const Tensor& dy, const Shape& shape);

// pooling.cpp

/// `avg` divides by the elements that the window covers, and `avg_padded` by the whole kernel.
enum class Pooling { max, avg, avg_padded };
Result pool(const Tensor& x, Pooling mode, const Window& window, const Shape& shape);
Result pool_grad(const Tensor& x, const Tensor& dy, Pooling mode, const Window& window);

/// Where an axis goes from `n` elements to `m`, window `i` has all that the interval from `i * n / m` to
/// `(i + 1) * n / m` touches.
Result adaptive_pool(const Tensor& x, Pooling mode, const Shape& shape);

// normalization.cpp

Result softmax(const Tensor& x, Index axis, bool logarithm);

/// It gives zeros where all elements along the axis are minus infinity.
Result safe_softmax(const Tensor& x, Index axis);

/// `y` is the forward result.
Result softmax_grad(const Tensor& y, const Tensor& dy, Index axis, bool logarithm);

/// What a normalization takes beside its data: one value a channel in each.
struct Normalization {
  const Tensor* scale = nullptr;
  const Tensor* shift = nullptr;
  const Tensor* mean = nullptr;  ///< with `variance`; both come from the data when absent
  const Tensor* variance = nullptr;
  double epsilon = 0;
};
Result batch_norm(const Tensor& x, const Normalization& given);
Result layer_norm(const Tensor& x, const Normalization& given);

/// As `layer_norm` with a mean of zero.
Result rms_norm(const Tensor& x, const Normalization& given);

/// Over each of `groups` runs of channels in each image.
Result group_norm(const Tensor& x, Index groups, const Normalization& given);

/// The gradients of `x`, the scale and the shift in training, where the given mean and variance are taken to
/// depend on `x`.
std::vector<Result> batch_norm_grad(const Tensor& x, const Tensor& dy, const Normalization& given);

/// The same through a ReLU, which is open where `x`, normalized with its own statistics, is positive.
std::vector<Result> batch_norm_relu_grad(const Tensor& x, const Tensor& dy, const Normalization& given);

/// As `batch_norm_grad`, with a mean and a variance for each row of the last axis.
std::vector<Result> layer_norm_grad(const Tensor& x, const Tensor& dy, const Normalization& given);

/// The same, with a mean and a variance for each group of each image.
std::vector<Result> group_norm_grad(const Tensor& x, const Tensor& dy, Index groups,
                                    const Normalization& given);

/// The mean and the variance of each channel; and of each run of row-major elements, in `shape`.
std::vector<Result> channel_statistics(const Tensor& x);
std::vector<Result> run_statistics(const Tensor& x, const Shape& shape);

/// `x * (k + alpha * mean of squares)^-beta`, over `size` channels or, `within` one, `size` on each spatial
/// dim.
Result lrn(const Tensor& x, bool within, Index size, double alpha, double beta, double k);

Result lrn_grad(const Tensor& x, const Tensor& dy, bool within, Index size, double alpha, double beta,
                double k);

// transformer.cpp. What the last product of each takes may first be rounded to the first operand's shared
// type.

/// Which keys a query sees, and how.
struct Attention {
  double scale = 1;
  const Tensor* added = nullptr;    ///< to the scaled scores
  const Tensor* visible = nullptr;  ///< a key is hidden where this is zero
  std::optional<Index> diagonal;    ///< query `s` sees the keys up to `s + diagonal`
};

/// Each is batch x heads x positions x features. Each head of `k` and `v` serves a run of heads of `q`.
Result attention(const Tensor& q, const Tensor& k, const Tensor& v, const Attention& how);

/// `(activation(x gate) * (x up)) down`, where the last three are matrices.
Result gated_mlp(const Tensor& x, const Tensor& gate, const Tensor& up, const Tensor& down,
                 const UnaryFunction& activation);

}  // namespace layoutfuzz::reference
