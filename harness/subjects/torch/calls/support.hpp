#pragma once

#include "harness/subjects/torch/calls/lowering.hpp"

namespace layoutfuzz::pytorch {
// What both kinds of tensor share. Each function throws `NoCall` where PyTorch cannot express the step.

void require(bool condition, const char* otherwise);

/// Requires that the first `inputs` inputs, by default all, have the type of the output.
void require_one_type(const Call& call, std::size_t inputs = max_steps);

inline bool is_reduced(DType dtype) { return dtype == DType::bf16 || dtype == DType::f16; }

/// As an offer's own rule: whether a lowering of that class has a call for the step.
template <class Class>
Skip lacks_call(const Call& call) {
  try {
    const Form form = call.step.op->form;
    if (form == Form::compute || form == Form::reuse) Class().apply(call);
    return std::nullopt;
  } catch (const NoCall& lack) {
    return "not offered: " + lack.reason;
  }
}

/// Whether a step writes exactly its first input.
bool is_in_place(const Call& call);

/// The `axis` key, by default the last axis.
Index axis_of(const Call& call);

/// A view step on the strided tensor `x`.
Term strided_view(const Call& call, Term x);

/// An input of rank 2 or more as a matrix that keeps the first dim.
Term as_matrix(Term x, const Shape& shape);

/// The slope of `prelu` as the vector that PyTorch takes.
Term slope_vector(const Call& call, Term slope);

/// The `alpha` with which `add` gives a `sum`.
double sum_alpha(const Call& call);

/// A window as PyTorch takes it: with one padding for both ends.
struct Window {
  Shape kernel;
  Shape stride;
  Shape pad;
  Shape dilation;
  Shape output_padding;    ///< of a transposed convolution
  bool ceil_mode = false;  ///< of pooling

  /// As "2d".
  std::string dims() const { return std::to_string(kernel.size()) + "d"; }
};

/// Of a convolution or one of its gradients, between images of those shapes.
Window conv_window(const Step& step, const Shape& x, const Shape& w, const Shape& y);
Window pool_window(const Step& step, const Shape& x, const Shape& y);

/// The strided weights of a `deconv`, with the input channels first.
Term transposed_weights(const Call& call, Term w);

Term convolution(const Call& call, Term x, Term w, Term bias);

/// `conv_grad_data` or `conv_grad_weights`.
Term convolution_backward(const Call& call, Term dy, Term x, Term w);

/// The arguments of a pooling operator: `first`, then the window's.
std::vector<Term> pool_arguments(const Step& step, const Window& window, std::vector<Term> first);

}  // namespace layoutfuzz::pytorch
