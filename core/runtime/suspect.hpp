#pragma once

#include <algorithm>
#include <string_view>

#include "core/onednn/primitive.hpp"

namespace layoutfuzz::core {

/// A primitive that oneDNN built, with the questions that workarounds ask about it.
struct Suspect {
  const onednn::Problem& problem;
  const onednn::Primitive& primitive;

  /// Whether it is of that kind, and its kernel's name has `part` in it.
  bool is(onednn::Kind kind, std::string_view part = "") const {
    return problem.recipe.kind == kind && runs(part);
  }
  bool runs(std::string_view part) const { return primitive.kernel().find(part) != std::string::npos; }

  const onednn::Recipe& recipe() const { return problem.recipe; }
  const onednn::Desc& input(std::size_t index = 0) const { return primitive.input(index); }
  const onednn::Desc& output() const { return primitive.output(); }
  std::size_t rank() const { return output().dims.size(); }

  // About the result's layout.
  bool is_row_major() const { return output().layout && output().layout->is_row_major(); }
  bool is_blocked() const { return output().layout && !output().layout->blocks.empty(); }
  bool is_padded() const { return output().layout && output().layout->is_padded(); }
  bool is_permuted() const { return !is_blocked() && !is_row_major(); }

  bool has_bias(DType type) const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(), [&](const onednn::Input& x) {
      return x.argument == DNNL_ARG_BIAS && x.desc.dtype == type;
    });
  }

  bool reads_floats() const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(), [](const onednn::Input& x) {
      return x.desc.dtype != DType::s32 && !is_int8(x.desc.dtype);
    });
  }

  /// The number of post-ops of a kind, or of any.
  std::ptrdiff_t posts(dnnl_primitive_kind_t kind = dnnl_undefined_primitive) const {
    return std::count_if(problem.posts.begin(), problem.posts.end(), [&](const onednn::Fused& post) {
      return kind == dnnl_undefined_primitive || post.kind == kind;
    });
  }

  /// Whether the operand of some post-op has more than one element.
  bool has_array_post() const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(),
                       [](const onednn::Input& x) { return x.argument == 0 && count(x.desc.dims) > 1; });
  }

  /// Whether the operand of some post-op has more than one element, and fewer than the result.
  bool has_broadcast_post() const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(), [&](const onednn::Input& x) {
      return x.argument == 0 && count(x.desc.dims) > 1 && x.desc.dims != output().dims;
    });
  }

  bool has_zero_sum() const {
    return std::any_of(problem.posts.begin(), problem.posts.end(),
                       [](const onednn::Fused& post) { return post.kind == dnnl_sum && post.alpha == 0; });
  }

  static bool compares(dnnl_alg_kind_t algorithm) {
    return algorithm >= dnnl_binary_ge && algorithm <= dnnl_binary_ne;
  }
  bool has_comparing_post() const {
    return std::any_of(problem.posts.begin(), problem.posts.end(),
                       [](const onednn::Fused& post) { return compares(post.algorithm); });
  }

  bool has_dividing_post() const {
    return std::any_of(problem.posts.begin(), problem.posts.end(),
                       [](const onednn::Fused& post) { return post.algorithm == dnnl_binary_div; });
  }

  /// Whether two eltwise post-ops have the same function.
  bool repeats_a_function() const {
    return std::any_of(problem.posts.begin(), problem.posts.end(), [&](const onednn::Fused& post) {
      const auto same = [&](const onednn::Fused& other) { return other.algorithm == post.algorithm; };
      return post.kind == dnnl_eltwise && std::count_if(problem.posts.begin(), problem.posts.end(), same) > 1;
    });
  }

  /// One spatial dim of a sliding window.
  struct Axis {
    Index kernel;
    Index extent;  ///< of the kernel with its dilation
    Index stride;
    Index pad;
    Index pad_end;
  };

  template <class Predicate>
  bool any_axis(Predicate predicate) const {
    const onednn::Sliding& window = recipe().window;
    for (std::size_t i = 0; i < window.kernel.size(); ++i) {
      const Index extent = (window.kernel[i] - 1) * (window.dilation[i] + 1) + 1;
      if (predicate(Axis{window.kernel[i], extent, window.stride[i], window.pad[i], window.pad_end[i]}))
        return true;
    }
    return false;
  }
  bool is_strided() const {
    return any_axis([](Axis a) { return a.stride > 1; });
  }
  bool has_padding() const {
    return any_axis([](Axis a) { return a.pad + a.pad_end > 0; });
  }

  /// Whether a window can lie wholly in the padding.
  bool may_miss_the_image() const {
    return any_axis(
        [](Axis a) { return std::max(a.pad, a.pad_end) >= (a.extent > a.kernel ? 1 : a.extent); });
  }
};

}  // namespace layoutfuzz::core
