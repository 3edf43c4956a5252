#pragma once

#include <optional>
#include <vector>

#include <layoutfuzz/core/operation.hpp>

namespace layoutfuzz::core {
// Every operator takes arrays of any kind and type. It checks its arguments and throws `Error` at once,
// but runs only when `result` or `into` is called on what it returns. Spatial dims come after the batch
// and the channels, and there are one to three of them.

// Moving elements

/// CopyFrom: `(x - zero_point) * scale`. The output may have any shape of equal count.
Operation copy(const Array& x, float scale = 1, std::int32_t zero_point = 0);

/// The same, for a result of that shape.
Operation copy_as(const Array& x, const Shape& shape, float scale = 1, std::int32_t zero_point = 0);

/// The first dim by all the others.
Operation flatten(const Array& x);
Operation flip(const Array& x, Index axis);
Operation concat(const std::vector<Array>& parts, Index axis);

/// Sees the axis as `groups` rows, and transposes it.
Operation shuffle(const Array& x, Index axis, Index groups);

enum class Resampling { nearest, linear };
Operation resample(const Array& x, const Shape& shape, Resampling mode);

/// What lies beyond an edge, as in NumPy: `value`, the mirror image without the edge, the edge again, or the
/// other end. A mirror image or the other end must be long enough.
enum class Padding { constant, reflect, edge, wrap };

/// `before` and `after` have a number for each axis.
Operation pad(const Array& x, const Shape& before, const Shape& after, Padding mode = Padding::constant,
              float value = 0);

/// `value` in the shape of `x`, whose elements are not read.
Operation fill(const Array& x, float value);

// Indices. They have an integer type and the rank of `x`, and on the other axes its dims or 1. They count
// modulo the length of the axis.

/// As NumPy's `take_along_axis`.
Operation gather(const Array& x, const Array& index, Index axis);

/// `x` with the updates put or added at the indices. They have the shape that `gather` would give. Of several
/// that are put in one place, the last stays.
enum class Scattering { write, add };
Operation scatter(const Array& x, const Array& index, const Array& updates, Index axis,
                  Scattering mode = Scattering::write);

/// The first index of the greatest element, by default as s32. The axis stays, as a dim of 1.
Operation argmax(const Array& x, Index axis);

// Element by element

/// Broadcasts both operands, as NumPy does. A comparison gives 0 or 1.
Operation binary(Binary function, const Array& a, const Array& b);
inline Operation add(const Array& a, const Array& b) { return binary(Binary::add, a, b); }

/// `slope` broadcasts to `x`.
Operation prelu(const Array& x, const Array& slope);

/// `a` where the condition is not zero, and else `b`. All three broadcast.
Operation select(const Array& a, const Array& b, const Array& condition);

Operation eltwise(Activation activation, const Array& x);
inline Operation relu(const Array& x) { return eltwise({Unary::relu}, x); }

/// `dy` times the derivative at `x`. Rounding has none.
Operation eltwise_grad(Activation activation, const Array& x, const Array& dy);

// Sums

/// One or more arrays of one shape, with one scale for each or none at all.
Operation sum(const std::vector<Array>& terms, std::vector<float> scales = {});
Operation cumsum(const Array& x, Index axis);

enum class Reduction { sum, mean, min, max };

/// The axes stay, as dims of 1. Only a sum may reduce an empty axis.
Operation reduce(const Array& x, Reduction mode, const Shape& axes);

// Sliding windows

/// Each member has one entry for each spatial dim, or none for its default.
struct Window {
  Shape stride;    ///< 1
  Shape dilation;  ///< 1, which is dense
  Shape pad;       ///< 0
  Shape pad_end;   ///< as `pad`
};

/// `w` is O x I/groups x kernel, and `bias` has O elements. `shape` is that of the gradient.
Operation conv(const Array& x, const Array& w, const std::optional<Array>& bias = {},
               const Window& window = {}, Index groups = 1);
Operation deconv(const Array& x, const Array& w, const std::optional<Array>& bias = {},
                 const Window& window = {}, Index groups = 1);
Operation conv_grad_data(const Array& dy, const Array& w, const Shape& shape, const Window& window = {},
                         Index groups = 1);
Operation conv_grad_weights(const Array& x, const Array& dy, const Shape& shape, const Window& window = {},
                            Index groups = 1);

/// `avg` divides by the elements that a window covers, and `avg_padded` by the whole kernel. Only the
/// latter allows a window that covers none.
enum class Pooling { max, avg, avg_padded };
Operation pool(const Array& x, Pooling mode, const Shape& kernel, const Window& window = {});
Operation pool_grad(const Array& x, const Array& dy, Pooling mode, const Shape& kernel,
                    const Window& window = {});

/// Where a spatial dim goes from `n` to `m`, window `i` has all that the interval from `i * n / m` to
/// `(i + 1) * n / m` touches.
Operation adaptive_pool(const Array& x, const Shape& shape, Pooling mode);

// Products of matrices

/// Batch dims broadcast, and so does `bias`, to the result.
Operation matmul(const Array& a, const Array& b, const std::optional<Array>& bias = {});

/// The same for two matrices, by oneDNN's BLAS-like functions, which pack nothing ahead.
Operation gemm(const Array& a, const Array& b, const std::optional<Array>& offsets = {});

/// `x` is N x I and `w` is O x I. I may span several dims, in `x` alone or alike in both.
Operation dense(const Array& x, const Array& w, const std::optional<Array>& bias = {});
Operation dense_grad_data(const Array& dy, const Array& w);
Operation dense_grad_weights(const Array& x, const Array& dy);

// Normalization

enum class Softmax { plain, logarithm };
Operation softmax(const Array& x, Index axis, Softmax form = Softmax::plain);

/// It gives zeros where all elements along the axis are minus infinity.
Operation safe_softmax(const Array& x, Index axis);

/// `y` is the forward result.
Operation softmax_grad(const Array& y, const Array& dy, Index axis, Softmax form = Softmax::plain);

/// Each has one element for each channel.
struct Affine {
  std::optional<Array> scale;
  std::optional<Array> shift;
};
struct Statistics {
  Array mean;
  Array variance;
};

/// Over all axes but the channels. The statistics come from `x` if they are not given.
Operation batch_norm(const Array& x, float epsilon, const std::optional<Affine>& affine = {},
                     const std::optional<Statistics>& statistics = {});

/// The three results of a gradient in training, where the statistics are taken to depend on `x`. `of` is the
/// one that `result` and `into` give.
enum class NormGradient { data, scale, shift };
Operation batch_norm_grad(const Array& x, const Array& dy, const std::optional<Array>& scale,
                          const Statistics& statistics, float epsilon, NormGradient of = NormGradient::data);

/// The same through a ReLU, which is open where `batch_norm(x, epsilon, affine)` is positive.
Operation batch_norm_relu_grad(const Array& x, const Array& dy, const Affine& affine,
                               const Statistics& statistics, float epsilon,
                               NormGradient of = NormGradient::data);

/// Over the last axis.
Operation layer_norm(const Array& x, float epsilon, const std::optional<Affine>& affine = {});

/// As `batch_norm_grad`. The statistics have the shape of `x` without its last axis.
Operation layer_norm_grad(const Array& x, const Array& dy, const std::optional<Array>& scale,
                          const Statistics& statistics, float epsilon, NormGradient of = NormGradient::data);

/// Divides by the root mean square of the last axis.
Operation rms_norm(const Array& x, float epsilon, const std::optional<Array>& scale = {},
                   const std::optional<Array>& shift = {});

/// Over each of `groups` runs of channels in each image.
Operation group_norm(const Array& x, Index groups, float epsilon, const std::optional<Affine>& affine = {});

/// `x * (k + alpha * mean of squares)^-beta`, over `size` channels or, `within` one, `size` on each spatial
/// dim.
struct LocalResponse {
  Index size = 5;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float k = 1;
  bool within = false;
};
Operation lrn(const Array& x, const LocalResponse& response);

// More reductions

Operation reduce_product(const Array& x, const Shape& axes);

/// The sum of `|x|^p`, plus `epsilon` or else at least that, and perhaps its root.
struct LpNorm {
  float p = 2;
  float epsilon = 0;
  bool adds_epsilon = true;
  bool takes_root = true;
};
Operation reduce_norm(const Array& x, const LpNorm& norm, const Shape& axes);

// Training

/// A gradient of the weights of `conv` or `dense`, with that of the bias as its second result.
Operation with_bias_grad(const Operation& of_weights);

Operation deconv_grad_data(const Array& dy, const Array& w, const Shape& shape, const Window& window = {},
                           Index groups = 1);

/// Its second result is the gradient of the bias.
Operation deconv_grad_weights(const Array& x, const Array& dy, const Shape& shape, const Window& window = {},
                              Index groups = 1);

/// A batch, layer or group normalization on its own statistics, with the mean and the variance as later
/// results.
Operation with_statistics(const Operation& norm);

/// As `batch_norm_grad`. The statistics are images x groups.
Operation group_norm_grad(const Array& x, const Array& dy, const std::optional<Array>& scale,
                          const Statistics& statistics, Index groups, float epsilon,
                          NormGradient of = NormGradient::data);

/// Its second result is the gradient of the slope.
Operation prelu_grad(const Array& x, const Array& slope, const Array& dy);
Operation resample_grad(const Array& dy, const Shape& shape, Resampling mode);
Operation lrn_grad(const Array& x, const Array& dy, const LocalResponse& response);

// Recurrent networks

/// L layers in D directions, for T steps of N sequences of I channels. A cell has G gates of H channels, in
/// oneDNN's order. A hidden state has P channels, which is H without a projection.
struct Recurrent {
  enum class Cell { vanilla, lstm, gru, lbr_gru };
  enum class Direction { left2right, right2left, concat, sum };
  enum class Function { tanh, relu, sigmoid };

  /// For int8. `x` and an integer `h` hold `number * scale + shift`, and each hidden state may be rounded so.
  /// Weights are divided by the scale of their column, and the lists repeat.
  struct Codes {
    float scale = 1;
    float shift = 0;
    std::vector<float> of_gates{1};
    std::vector<float> of_projection{1};
    bool gives_y = false;  ///< whether that result is left in codes
    bool gives_h = false;
  };

  Array w;     ///< L x D x I x G x H
  Array u;     ///< L x D x P x G x H
  Array bias;  ///< L x D x G x H, with one more gate for `lbr_gru`
  Cell cell = Cell::vanilla;
  Direction direction = Direction::left2right;
  std::optional<Array> h = {};           ///< L x D x N x P; zeros if absent
  std::optional<Array> c = {};           ///< L x D x N x H
  std::optional<Array> peephole = {};    ///< L x D x 3 x H
  std::optional<Array> projection = {};  ///< L x D x H x P
  std::optional<Array> attention = {};   ///< T x N x 1; it makes a GRU an AUGRU
  Function activation = Function::tanh;  ///< of the vanilla cell
  float alpha = 0;                       ///< the slope of its ReLU below zero
  std::optional<Codes> codes = {};
};

/// Its results are the last layer's hidden state at each step, each layer's last one, and for an LSTM each
/// layer's last cell state.
Operation rnn(const Array& x, const Recurrent& net);

/// Its results are the gradients of x, w, u, bias, h, c, peephole, projection and attention. That of an
/// absent operand is empty.
Operation rnn_grad(const Array& x, const Recurrent& net, const Array& dy, const std::optional<Array>& dh = {},
                   const std::optional<Array>& dc = {});

// Parts of transformers

struct Attention {
  /// With a causal mask, the first query sees one key, or the last query sees all.
  enum class Causal { none, top_left, bottom_right };

  float scale = 1;
  std::optional<Array> mask;  ///< it broadcasts to batch x heads x queries x keys
  bool mask_selects = false;  ///< a key is hidden where it is zero; else it is added to the scaled scores
  Causal causal = Causal::none;
};

/// Each is batch x heads x positions x features. Each head of `k` and `v` serves a run of heads of `q`.
Operation attention(const Array& q, const Array& k, const Array& v, const Attention& how = {});

/// `(activation(x gate) * (x up)) down`, where the last three are matrices.
Operation gated_mlp(const Array& x, const Array& gate, const Array& up, const Array& down,
                    Activation activation = {Unary::swish, 1});

}  // namespace layoutfuzz::core
