// Mistakes that frameworks on oneDNN make, which the harness puts back one at a time to prove that
// it finds them. Only the build with LAYOUTFUZZ_FAULTS has them: in the installed core, each hook is a
// constant.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <layoutfuzz/core/operation.hpp>

namespace layoutfuzz::core {

enum class Fault {
  none,
  reused_view_offset,
  reused_view_dtype,
  copy_into_view,
  view_as_output,
  fallback_blocked_view,
  sum_blocked_view_input,
  sum_view_output,
  add_5d_blocked,
  read_blocked_view,
  fallback_inplace,
  accumulate_layout_mismatch,
  fallback_add_not_loaded,
  fallback_add_not_stored,
  sum_relabels_accumulator,
  null_request_writes,
  sum_many_inplace,
  sum_many_blocked,
  add_out_is_second,
  copy_within_storage,
  copy_blocked_reshape,
  view_write_drops_layout,
  reuse_keeps_layout,
  layout_dims_differ,
  flatten_keeps_layout,
  empty_reaches_primitive,
  scalar_reaches_primitive,
  padded_size,
  dirty_padding,
  clone_shares_buffer,
  broadcast_swaps_operands,
  weights_ignore_strides,
  bias_ignores_strides,
  strided_output_unwritten,
  unit_dim_layout,
  deconv_bias_lost,
  stale_packed_weights,
  packed_weights_other_kernel,
  cache_key_layout,
  cache_key_post_ops,
  cache_key_scales,
  gradient_ignores_request,
  gradient_from_output,
  stale_scales,
  compensation_lost,
  odd_nibble_offset,
  mask_on_wrong_axis,
  plan_fallback_inplace,
  plan_frees_under_view,
  plan_donates_shared_input,
  plan_donates_argument,
  plan_reuses_result,
  plan_fusion_across_write,
  plan_fusion_loses_result,
  plan_fusion_swaps_operands,
  plan_fusion_skips_rounding,
  plan_elides_copy,
  plan_returns_input,
  plan_writes_literal,
  plan_drops_argument_write,
  plan_partial_write_kills,
  plan_key_aliasing,
  plan_key_strides,
  plan_stale_weights,
  plan_loses_write_back,
  plan_saves_no_input,
  plan_overwritten_gradient,
  workarounds_off,  ///< no mistake of a framework's, and not listed: it lets a test meet oneDNN's bugs on the
                    ///< core
};

struct FaultInfo {
  Fault fault;
  std::string_view name;
  std::string_view
      source;  ///< a project, with the number of the pull request that fixed it or a release that has it
  std::string_view mistake;
};

std::span<const FaultInfo> faults();

#ifdef LAYOUTFUZZ_FAULTS

/// The one fault of this process, and whether the core has acted on it since the flag was last cleared.
struct Injection {
  Fault fault = Fault::none;
  bool triggered = false;
  bool caches_are_new =
      true;  ///< a fault that keeps something beside the cached primitives has yet to drop it
  std::string_view workaround;  ///< the one that `workarounds_off` is about, or empty for all
};
inline Injection injection;

/// Whether to make this mistake now. It stands last in a condition, so that it counts only real triggers.
inline bool faulty(Fault fault) {
  if (injection.fault != fault) return false;
  injection.triggered = true;
  return true;
}

inline bool is_turned_off(std::string_view workaround) {
  return (injection.workaround.empty() || injection.workaround == workaround) &&
         faulty(Fault::workarounds_off);
}

#else

constexpr bool faulty(Fault /*fault*/) { return false; }
constexpr bool is_turned_off(std::string_view /*workaround*/) { return false; }

#endif

namespace onednn {
class Primitive;
struct MemoryForm;
struct Problem;
struct Recipe;
}  // namespace onednn
struct Definition;
struct Operand;

/// The wrong things that faults do.
namespace mistake {

#ifdef LAYOUTFUZZ_FAULTS

/// `x` without its offset.
Array at_start(const Array& x);

/// `x` over the same bytes, as if its storage were row-major.
Array as_plain(const Array& x);

// Operators leave views, layouts and requests to the shared paths, so a fault of one operator hooks in
// there. Without a fault, these do nothing.

/// The array that a primitive gets for an input, when it should get `x`.
Array with_input(const Definition& definition, const Operand& input, const Array& x);

/// May change the output or the request first. True if the operator is not to run.
bool before_writing(const Definition& definition, const Array& out, Request& request);

/// The array that is written, when it should be `out`.
Array with_output(const Definition& definition, const Array& out);

/// May change what a primitive reads. True if its result is to be lost.
bool with_result(const Definition& definition, const Array& out, const Layout& layout,
                 std::vector<void*>& inputs);

/// The scales or zero points that a primitive gets.
Array with_scales(const onednn::Primitive& primitive, const Quantization& quantization);

/// May move scales to another axis.
void with_mask(const Definition& definition, Quantization& quantization);

/// May spoil weights that were just packed.
void with_packed(const onednn::MemoryForm& form, std::byte* data);

/// May relabel a new result.
void with_new_result(const Definition& definition, const Array& result);

/// Has a plain kernel told that it runs in place, whatever memory it gets.
void say_in_place(Definition& definition);

/// What a cache takes for the key. It lasts until the next call.
const onednn::Problem& with_key(const onednn::Problem& problem);
const onednn::Recipe& with_key(const onednn::Recipe& recipe);

#else

inline const Array& at_start(const Array& x) { return x; }
inline const Array& as_plain(const Array& x) { return x; }
inline Array with_input(const Definition&, const Operand&, const Array& x) { return x; }
inline bool before_writing(const Definition&, const Array&, Request&) { return false; }
inline const Array& with_output(const Definition&, const Array& out) { return out; }
inline bool with_result(const Definition&, const Array&, const Layout&, std::vector<void*>&) { return false; }
inline const Array& with_scales(const onednn::Primitive&, const Quantization& given) { return given.values; }
inline void with_mask(const Definition&, Quantization&) {}
inline void with_packed(const onednn::MemoryForm&, std::byte*) {}
inline void with_new_result(const Definition&, const Array&) {}
inline void say_in_place(Definition&) {}
template <class Key>
const Key& with_key(const Key& key) {
  return key;
}

#endif

}  // namespace mistake
}  // namespace layoutfuzz::core
