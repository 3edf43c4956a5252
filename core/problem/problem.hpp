#pragma once

#include <vector>

#include "core/onednn/desc.hpp"

namespace layoutfuzz::core::onednn {

/// oneDNN's primitives, with each direction apart.
enum class Kind {
  reorder,
  sum,
  concat,
  binary,
  eltwise,
  eltwise_grad,
  conv,
  conv_grad_data,
  conv_grad_weights,
  deconv,
  dense,
  dense_grad_data,
  dense_grad_weights,
  matmul,
  pool,
  pool_grad,
  softmax,
  softmax_grad,
  reduction,
  batch_norm,
  batch_norm_grad,
  layer_norm,
  lrn,
  prelu,
  resample,
  shuffle,
};

/// A sliding window in oneDNN's terms, where a dilation of 0 is dense.
struct Sliding {
  Shape kernel;
  Shape stride;
  Shape dilation;
  Shape pad;
  Shape pad_end;
};

/// What a primitive computes, apart from its operands. Each kind reads the members that it has use for.
struct Recipe {
  Kind kind = Kind::reorder;
  dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
  int output_argument = DNNL_ARG_DST;
  int axis = 0;
  Index size = 0;   ///< of LRN's neighbourhood or shuffle's group; a reorder's zero point
  float alpha = 0;  ///< also a normalization's epsilon
  float beta = 0;
  float k = 0;
  unsigned flags = 0;  ///< of a normalization
  bool training = false;
  std::vector<float> scales;  ///< one for each input of a sum; none or one for a reorder
  Sliding window;
};

/// A post-op: dnnl_sum with its scale in `alpha`, dnnl_eltwise or dnnl_binary.
struct Fused {
  dnnl_primitive_kind_t kind = dnnl_sum;
  dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
  float alpha = 0;
  float beta = 0;
};

struct Input {
  int argument = 0;  ///< DNNL_ARG_*, or 0 for the operand of a post-op
  Desc desc;
};

/// All that it takes to build a primitive.
struct Problem {
  Recipe recipe;
  std::vector<Input> inputs;  ///< the operands of binary post-ops come last, in their order
  Desc output;
  std::vector<Fused> posts;
};

inline Problem reorder_problem(Desc from, Desc to) {
  return {{Kind::reorder}, {{DNNL_ARG_SRC, std::move(from)}}, std::move(to)};
}

}  // namespace layoutfuzz::core::onednn
