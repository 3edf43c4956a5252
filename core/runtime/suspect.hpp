#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "core/onednn/architecture.hpp"
#include "core/onednn/primitive.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core {

/// A primitive that oneDNN built, with the questions that workarounds ask about it.
struct Suspect {
  const onednn::Problem& problem;
  const onednn::Primitive& primitive;

  /// Whether it is the primitive of that kind, which `select` and `rms_norm` share with others, and its
  /// kernel's name has `part` in it.
  bool is(const onednn::Kind& kind, std::string_view part = "") const {
    return problem.recipe.kind->cpp.type == kind.cpp.type && runs(part);
  }
  bool runs(std::string_view part) const { return primitive.kernel().find(part) != std::string::npos; }
  bool kernel_ends_with(std::string_view part) const { return primitive.kernel().ends_with(part); }
  bool has_wide_vectors() const { return runs("avx512") || runs("avx10"); }

  /// Whether that is the highest instruction set that oneDNN uses.
  static bool is_under(std::string_view isa) { return onednn::effective_isa() == isa; }

  static bool emulates_bf16() { return is_under("avx512_core") || is_under("avx512_core_vnni"); }

  const onednn::Recipe& recipe() const { return problem.recipe; }
  const onednn::Desc& input(std::size_t index = 0) const { return primitive.input(index); }
  const onednn::Desc& output() const { return primitive.output(); }
  std::size_t rank() const { return output().dims.size(); }

  /// A vector has one.
  static Index channels_of(const onednn::Desc& x) { return x.dims.size() > 1 ? x.dims[1] : 1; }
  Index channels_in() const { return channels_of(input()); }
  Index channels_out() const { return channels_of(output()); }

  // About the result's layout.
  bool is_row_major() const { return output().layout && output().layout->is_row_major(); }
  bool is_blocked() const { return output().layout && !output().layout->blocks.empty(); }
  bool has_block(Index size) const { return is_blocked() && output().layout->blocks[0].size == size; }
  bool is_padded() const { return output().layout && output().layout->is_padded(); }
  bool is_permuted() const { return !is_blocked() && !is_row_major(); }

  /// Whether the result has blocks, and they are not whole vectors of floats under every instruction set.
  bool may_fill_vectors_partly() const {
    return is_blocked() && (channels_out() % 16 != 0 || has_block(4) || is_int8(output().dtype));
  }

  bool has_bias(DType type) const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(), [&](const onednn::Operand& x) {
      return x.argument == onednn::Argument::bias && x.desc.dtype == type;
    });
  }

  /// The mask of an argument's scales or zero points. -1 if it has none.
  int mask(onednn::Argument argument, onednn::Attribute::Role role) const {
    const onednn::Operand* found = problem.find(argument, role);
    return found != nullptr ? found->attribute->mask : -1;
  }

  bool varies_before_the_last_axis(onednn::Argument argument, onednn::Attribute::Role role) const {
    const int axes = mask(argument, role);
    return axes > 0 && axes != 1 << (rank() - 1);
  }

  /// Whether the mask of a product's weights has one batch axis, and lacks another that is longer
  /// than 1.
  bool skips_a_batch_axis(onednn::Attribute::Role role) const {
    const int axes = std::max(mask(onednn::Argument::weights, role), 0);
    bool has_one = false, lacks_one = false;
    for (std::size_t axis = 0; axis + 2 < input(1).dims.size(); ++axis) {
      const bool is_in_mask = (axes >> axis & 1) != 0;
      has_one |= is_in_mask;
      lacks_one |= !is_in_mask && input(1).dims[axis] > 1;
    }
    return has_one && lacks_one;
  }

  bool has(onednn::Attribute::Role role) const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(),
                       [&](const onednn::Operand& x) { return x.attribute && x.attribute->role == role; });
  }

  bool has_source_zero_points() const {
    return mask(onednn::Argument::src, onednn::Attribute::Role::zero_points) >= 0;
  }

  /// Whether an int8 kernel has to correct its sums for the source's sign or zero point.
  bool is_compensated() const { return input().dtype == DType::s8 || has_source_zero_points(); }

  /// Whether it is a matmul of floats with integer weights.
  bool decompresses() const {
    return recipe().is("matmul") && !is_integer(input().dtype) && is_integer(input(1).dtype);
  }

  /// Such products have kernels of their own.
  bool has_one_row_or_column() const { return output().dims.back() == 1 || output().dims[rank() - 2] == 1; }

  bool reads(DType type) const {
    return std::ranges::any_of(problem.inputs,
                               [&](const onednn::Operand& x) { return x.desc.dtype == type; });
  }

  bool reads_floats() const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(),
                       [](const onednn::Operand& x) { return !is_integer(x.desc.dtype); });
  }

  /// The number of post-ops of a sort, which is "sum", "eltwise" or "binary", or of any.
  std::ptrdiff_t posts(std::string_view sort = "") const {
    return std::count_if(problem.posts.begin(), problem.posts.end(),
                         [&](const onednn::Post& post) { return post.algorithm.starts_with(sort); });
  }

  /// Whether the operand of some post-op has more than one element.
  bool has_array_post() const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(), [](const onednn::Operand& x) {
      return x.argument == onednn::Argument::post && count(x.desc.dims) > 1;
    });
  }

  /// Whether the operand of some post-op has more than one element, and fewer than the result.
  bool has_broadcast_post() const {
    return std::any_of(problem.inputs.begin(), problem.inputs.end(), [&](const onednn::Operand& x) {
      return x.argument == onednn::Argument::post && count(x.desc.dims) > 1 && x.desc.dims != output().dims;
    });
  }

  bool has_zero_sum() const {
    return std::any_of(problem.posts.begin(), problem.posts.end(),
                       [](const onednn::Post& post) { return post.is_sum() && post.alpha == 0; });
  }

  bool has_sums_of_two_types() const {
    std::set<DType> types;
    for (const onednn::Post& post : problem.posts) {
      if (post.is_sum()) types.insert(post.old_type.value_or(output().dtype));
    }
    return types.size() > 1;
  }

  static bool compares(std::string_view algorithm) {
    constexpr std::array names{"binary_ge", "binary_gt", "binary_le", "binary_lt", "binary_eq", "binary_ne"};
    return std::find(names.begin(), names.end(), algorithm) != names.end();
  }

  bool has_comparing_post() const {
    return std::any_of(problem.posts.begin(), problem.posts.end(),
                       [](const onednn::Post& post) { return compares(post.algorithm); });
  }

  /// Whether two eltwise post-ops have the same function.
  bool repeats_a_function() const {
    return std::any_of(problem.posts.begin(), problem.posts.end(), [&](const onednn::Post& post) {
      const auto same = [&](const onednn::Post& other) { return other.algorithm == post.algorithm; };
      return post.is_eltwise() && std::count_if(problem.posts.begin(), problem.posts.end(), same) > 1;
    });
  }

  /// One spatial dim of a sliding window.
  struct Axis {
    Index kernel;
    Index dilation;  ///< the distance of its taps
    Index extent;    ///< of the kernel with its dilation
    Index stride;
    Index pad;    ///< the greater of the two
    Index image;  ///< without the padding

    bool is_dilated() const { return extent > kernel; }
  };

  Axis axis(std::size_t i) const {
    const auto of = [&](std::string_view name) { return recipe().dims(name)[i]; };
    const bool writes_image =
        recipe().is("deconv") || problem.outputs[0].argument == onednn::Argument::diff_src;
    const Index kernel = kernel_of(problem)[i], dilation = of("dilation") + 1;
    return {kernel,
            dilation,
            (kernel - 1) * dilation + 1,
            of("stride"),
            std::max(of("pad"), of("pad_end")),
            (writes_image ? output() : input()).dims[i + 2]};
  }

  template <class Predicate>
  bool any_axis(Predicate predicate) const {
    for (std::size_t i = 0, axes = kernel_of(problem).size(); i < axes; ++i) {
      if (predicate(axis(i))) return true;
    }
    return false;
  }
  bool is_strided() const {
    return any_axis([](Axis a) { return a.stride > 1; });
  }
  bool is_dilated() const {
    return any_axis([](Axis a) { return a.is_dilated(); });
  }
  bool has_padding() const {
    return any_axis([](Axis a) { return a.pad > 0; });
  }
  bool has_wide_or_dilated_padding() const {
    return any_axis([](Axis a) { return a.pad >= (a.is_dilated() ? 1 : a.extent); });
  }

  /// How many columns at the end of a convolution's source no window reaches.
  Index unused_columns() const {
    const Axis a = axis(rank() - 3);
    return recipe().dims("pad").back() + a.image - (output().dims.back() - 1) * a.stride - a.extent;
  }

  /// Whether all taps of a window can lie in the padding.
  bool may_miss_the_image() const {
    return any_axis([](Axis a) { return a.pad >= (a.is_dilated() && a.image < a.extent ? 1 : a.extent); });
  }

  /// Whether a window can miss the image or overhang both its ends, or the windows leave gaps.
  bool is_cramped() const {
    return may_miss_the_image() || any_axis([](Axis a) { return a.image < a.extent || a.stride > a.extent; });
  }

  /// Whether a weight gradient is like a network's: without groups, on a source that is channels-last or in
  /// blocks, with windows that are padded by at most a half, and that fit the image twice.
  bool is_ordinary_weight_gradient() const {
    return output().dims.size() == input().dims.size() && input().layout && !input().layout->is_row_major() &&
           !any_axis([](Axis a) {
             return a.is_dilated() || a.pad > a.kernel / 2 || a.stride > std::max<Index>(a.kernel, 2) ||
                    a.image < a.kernel + a.stride;
           });
  }

  /// The weight gradient's loop over the depth is right if a window can leave the front padding before it
  /// meets the back one.
  bool is_shallow_and_padded() const {
    if (input().dims.size() != 5) return false;
    const Axis depth = axis(0);
    return depth.pad > 0 && depth.image < depth.extent + depth.stride;
  }

  /// Whether it is a convolution in groups.
  bool has_groups() const { return input(1).dims.size() > rank(); }

  /// Whether a BRGEMM convolution may fold its kernel's rows into the channels. Without AMX it does that only
  /// for one channel in a group.
  bool may_be_lowered() const {
    const Shape& weights = input(1).dims;
    const std::size_t first = weights.size() - rank();
    return runs("amx") ||
           weights[first + (problem.outputs[0].argument == onednn::Argument::diff_src ? 0 : 1)] == 1;
  }
};

}  // namespace layoutfuzz::core
