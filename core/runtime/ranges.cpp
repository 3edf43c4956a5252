#include "core/runtime/ranges.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include <layoutfuzz/core/access.hpp>

#include "core/onednn/architecture.hpp"
#include "core/onednn/runtime.hpp"
#include "core/problem/saturation.hpp"
#include "core/runtime/storage.hpp"
#include "core/runtime/suspect.hpp"

namespace layoutfuzz::core {
namespace {

// One that the scans below can read.
bool is_float(DType type) { return !is_integer(type) && !is_tiny(type); }

// Whether `test` holds for the bits of any element, gap or padding. It never leaves early, so it vectorizes.
template <class Bits, class Test>
bool any_bits(const Memory& memory, Test test) {
  const std::byte* data = memory.data;
  Bits found = 0;
  for (Index i = 0, size = memory.layout.span(); i < size; ++i) {
    Bits bits;
    std::memcpy(&bits, data + i * sizeof bits, sizeof bits);
    found |= static_cast<Bits>(-static_cast<Bits>(test(bits)));
  }
  return found != 0;
}

// Calls `visit` with the bits of `value` in a float type that oneDNN takes. They are signed as it is, and
// without the sign they order as magnitudes do.
template <class Visit>
bool with_bits(DType type, double value, Visit visit) {
  const auto as = [&](auto bits) {
    store(type, reinterpret_cast<std::byte*>(&bits), 0, value);
    return visit(bits);
  };
  return size_of(type) == 2 ? as(std::int16_t{}) : as(std::int32_t{});
}

// False only if every float is smaller than `size`, once that is rounded to their type.
bool may_reach(const Memory& floats, double size) {
  return with_bits(floats.dtype, size, [&]<class Bits>(Bits limit) {
    return any_bits<Bits>(floats,
                          [=](Bits bits) { return (bits & std::numeric_limits<Bits>::max()) >= limit; });
  });
}

// Whether every element lies strictly between the limits, of which one is below zero and one above.
bool is_within(const Array& x, double low, double high) {
  const double size = std::min(-low, high);
  if (is_float(x.dtype()) ? !may_reach(read_access(x), size) : is_integer(x.dtype()) && size > 0x1p31)
    return true;
  const std::vector<double> values = x.read();
  return std::none_of(values.begin(), values.end(),
                      [&](double value) { return value <= low || value >= high; });
}

bool is_below(const Array& x, double size) { return size > 0 && is_within(x, -size, size); }

double lowest_of(DType type) {
  if (type == DType::f16) return -65504;
  return type == DType::bf16 ? -0x1.fep127 : -FLT_MAX;
}

// corpus/known/gelu-large-finite.lf: from 3.0 on, the AVX-512 code takes x times 2 before it halves that.
bool gelu_overflows() {
  static const bool overflows = [] {
    const std::string isa = onednn::effective_isa();
    return onednn::linked_release() >= "3.0" && (isa.starts_with("avx512") || isa.starts_with("avx10"));
  }();
  return overflows;
}

bool has_finite_cube(const Definition& lrn) {
  constexpr double largest_base = 1e12;
  const onednn::Recipe& recipe = *lrn.recipe;
  return recipe.real("beta") != 0.75F ||
         is_below(lrn.inputs[0].array,
                  std::sqrt((largest_base - std::fabs(recipe.real("k"))) / std::fabs(recipe.real("alpha"))));
}

bool has_normal_sigmoid(const Definition& swish) {
  const double alpha = swish.recipe->real("alpha"), least = 87 / std::fabs(alpha);
  return onednn::architecture() != "aarch64" ||
         is_within(swish.inputs[0].array, alpha > 0 ? -least : -HUGE_VAL, alpha < 0 ? least : HUGE_VAL);
}

bool normalizes_into_s32(const Definition& norm) {
  if (norm.inputs[0].array.dtype() != DType::s8 || norm.inputs.size() < 5) return true;
  const std::vector<double> scale = norm.inputs[1].array.read(), shift = norm.inputs[2].array.read(),
                            mean = norm.inputs[3].array.read(), variance = norm.inputs[4].array.read();
  const double epsilon = norm.recipe->real("epsilon");
  for (std::size_t c = 0; c < scale.size(); ++c) {
    const double factor = std::fabs(scale[c]) / std::sqrt(variance[c] + epsilon);
    if (factor * (128 + std::fabs(mean[c])) + std::fabs(shift[c]) > 0.99 * 0x1p31) return false;
  }
  return true;
}

bool shifts_within_s32(const Definition& copy) {
  const auto is_small = [](const Array& x) { return x.dtype() != DType::s32 || is_below(x, 0x1p30); };
  return std::ranges::all_of(copy.quantization, [&](const Quantization& one) {
    return one.role != Quantization::Role::zero_points ||
           (is_small(one.values) && is_small(copy.inputs[0].array));
  });
}

// From 2^31 - 64 on, a number is 2^31 as a float.
bool averages_within_s32(const Definition& pool) {
  const Array& x = pool.inputs[0].array;
  return pool.recipe->algorithm == "pooling_max" || x.dtype() != DType::s32 ||
         is_within(x, -HUGE_VAL, 0x1p31 - 64);
}

bool has_no_zero_scale(const Definition& gemm) {
  return std::ranges::none_of(gemm.quantization, [](const Quantization& one) {
    return one.role == Quantization::Role::scales && std::ranges::count(one.values.read(), 0.0) > 0;
  });
}

// A bug, or a documented limit, that only some values of the inputs meet.
struct Limit {
  std::string_view name;  // its program is NAME.lf, in corpus/known or corpus/trust
  std::string_view kind;
  std::string_view algorithm;  // empty for any
  std::string_view kernel;     // a part of its name
  bool (*is_kept)(const Definition& definition);

  bool is_broken(const Definition& definition, const onednn::Primitive& primitive) const {
    const onednn::Recipe& recipe = *definition.recipe;
    return recipe.is(kind) && (algorithm.empty() || recipe.algorithm == algorithm) &&
           primitive.kernel().find(kernel) != std::string::npos && !is_kept(definition);
  }
};

using D = const Definition&;
constexpr std::array limits{
    Limit{"lrn-cube-overflows", "lrn", "", "", has_finite_cube},
    Limit{"lrn-gradient-cube-overflows", "lrn_grad", "", "", has_finite_cube},
    Limit{"prelu-gradient-large", "prelu_grad", "", "jit",
          [](D d) { return is_below(d.inputs[0].array, 0x1p63) && is_below(d.inputs[2].array, 0x1p63); }},
    Limit{"batch-norm-int8-no-saturation", "batch_norm", "", "s8_jit", normalizes_into_s32},
    Limit{"reorder-s32-zero-point-wraps", "reorder", "", "", shifts_within_s32},
    Limit{"pool-s32-no-saturation", "pool", "", "jit_int", averages_within_s32},
    Limit{"gemm-zero-alpha-unwritten", "gemm", "", "sgemm", has_no_zero_scale},
    Limit{"gelu-large-finite", "eltwise", "eltwise_gelu_erf", "jit",
          [](D d) { return !gelu_overflows() || is_within(d.inputs[0].array, -HUGE_VAL, 0x1p127); }},
    Limit{"mish-gradient-large", "eltwise_grad", "eltwise_mish", "jit",
          [](D d) { return is_within(d.inputs[0].array, -8e37, 1e13); }},
    Limit{"gelu-tanh-gradient-large", "eltwise_grad", "eltwise_gelu_tanh", "",
          [](D d) { return is_below(d.inputs[0].array, 1.4e13); }},
    Limit{"square-gradient-large", "eltwise_grad", "eltwise_square", "ref",
          [](D d) { return is_below(d.inputs[1].array, 0x1p127); }},
    Limit{"tanh-gradient-large", "eltwise_grad", "eltwise_tanh", "ref",
          [](D d) { return is_below(d.inputs[1].array, 0x1p127); }},
    Limit{"hardswish-gradient-large", "eltwise_grad", "eltwise_hardswish", "ref",
          [](D d) { return onednn::linked_release() >= "3.0" || is_below(d.inputs[1].array, 0x1p124); }},
    Limit{"swish-gradient-large", "eltwise_grad", "eltwise_swish", "",
          [](D d) {
            const double alpha = std::fabs(d.recipe->real("alpha"));
            return alpha <= 1 || is_below(d.inputs[0].array, 3.4e38 / alpha);
          }},
    Limit{"arm-swish-far-below-zero", "eltwise", "eltwise_swish", "jit", has_normal_sigmoid},
    Limit{"arm-swish-far-below-zero", "eltwise_grad", "eltwise_swish", "jit", has_normal_sigmoid},
    Limit{"prelu-infinite-slope", "prelu", "", "jit",
          [](D d) { return is_below(d.inputs[1].array, HUGE_VAL); }},
    Limit{"reduce-only-infinities", "reduction", "reduction_max", "",
          [](D d) { return is_below(d.inputs[0].array, HUGE_VAL); }},
    Limit{"reduce-only-infinities", "reduction", "reduction_min", "",
          [](D d) { return is_below(d.inputs[0].array, HUGE_VAL); }},
    Limit{"pool-gradient-lowest", "pool_grad", "pooling_max", "",
          [](D d) { return is_within(d.inputs[0].array, lowest_of(d.inputs[0].array.dtype()), HUGE_VAL); }},
};

bool has_int8_weights(const Definition& definition) {
  return std::any_of(definition.inputs.begin(), definition.inputs.end(), [&](const Operand& input) {
    return (input.role == Role::weights || definition.recipe->kind->is_routine) &&
           is_int8(input.array.dtype());
  });
}

// Stand-ins for the values of int8 memory, gaps and padding included: the least, the greatest, and 1 if one
// is odd.
template <class Byte>
std::vector<double> extremes_of(const Memory& memory) {
  // Processors compare unsigned bytes in vectors since SSE2, and signed ones only since SSE4.1.
  constexpr std::uint8_t shift = std::is_signed_v<Byte> ? 128 : 0;
  std::uint8_t least = shift, greatest = shift, bits = 0;
  const auto* data = reinterpret_cast<const std::uint8_t*>(memory.data);
  for (Index i = 0, size = memory.layout.span(); i < size; ++i) {
    const auto value = static_cast<std::uint8_t>(data[i] ^ shift);
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    bits |= value;
  }
  return {static_cast<double>(least - shift), static_cast<double>(greatest - shift),
          static_cast<double>(bits & 1)};
}

// A scan of weights would take as long as their product with one row does, so their storage remembers it.
std::vector<double> extremes_of(const Operand& input) {
  const Array& x = input.array;
  const auto scan = [&] {
    const Memory memory = is_whole(x) ? storage_of(x).memory : read_access(x);
    return x.dtype() == DType::s8 ? extremes_of<std::int8_t>(memory) : extremes_of<std::uint8_t>(memory);
  };
  if (input.role != Role::weights || !is_whole(x) || is_bitcast(x)) return scan();
  Storage& storage = *x.view().storage;
  const std::lock_guard lock(storage.packed_mutex);
  if (storage.extremes.empty()) storage.extremes = scan();
  return storage.extremes;
}

bool is_gelu(const PostOp& post) { return post.fused.algorithm == "eltwise_gelu_erf"; }

// Whether a fused GELU's overflow could end as a finite result that is wrong, which no scan would see.
bool may_hide_overflow(const Definition& definition, DType output) {
  const auto gelu = std::find_if(definition.posts.begin(), definition.posts.end(), is_gelu);
  if (gelu == definition.posts.end() || !gelu_overflows()) return false;
  return !std::all_of(gelu + 1, definition.posts.end(), [&](const PostOp& post) {
    constexpr std::array<std::string_view, 6> keep_infinity{"sum",        "binary_add", "binary_sub",
                                                            "binary_mul", "binary_div", "eltwise_linear"};
    return is_float(output) &&
           std::count(keep_infinity.begin(), keep_infinity.end(), post.fused.algorithm) > 0;
  });
}

// Whether it may turn an infinity into NaN that way: corpus/known/product-infinity-dirty-padding.lf, and
// gemm-bf16-infinity.lf.
bool multiplies_padding(const onednn::Primitive& primitive) {
  static const bool emulates_bf16 = Suspect::emulates_bf16();
  const onednn::Recipe& recipe = primitive.problem().recipe;
  if (!recipe.kind->has_weights() && !recipe.is("conv_grad_weights") && !recipe.is("dense_grad_weights"))
    return false;
  const bool pads_depth = emulates_bf16 || primitive.kernel().find("gemm:jit") != std::string::npos;
  return primitive.output().layout->is_padded() || (pads_depth && primitive.input(0).dtype == DType::bf16);
}

// The padded result of a depthwise weight gradient may be hundreds of times as large as its inputs.
bool is_quickly_seen_finite(const Definition& definition, const onednn::Primitive& primitive) {
  const auto is_small_and_finite = [&](const Operand& input) {
    const Array& x = input.array;
    return is_float(x.dtype()) && 2 * x.size() < primitive.output().layout->span() &&
           !may_reach(read_access(x), HUGE_VAL);
  };
  return definition.posts.empty() && definition.quantization.empty() &&
         std::ranges::all_of(definition.inputs, is_small_and_finite);
}

// Sets the floats of one sign to zero. It writes only if there are any, and leaves a NaN.
void clear_sign(const Memory& floats, bool negative) {
  with_bits(floats.dtype, HUGE_VAL, [&]<class Bits>(Bits infinity) {
    const Bits sign = negative ? std::numeric_limits<Bits>::min() : Bits{0};
    const auto is_wrong = [=](Bits bits) {
      // From 1 to the bits of infinity, in one comparison, which vectorizes.
      using Unsigned = std::make_unsigned_t<Bits>;
      return static_cast<Unsigned>(static_cast<Unsigned>(bits ^ sign) - 1U) < static_cast<Unsigned>(infinity);
    };
    if (!any_bits<Bits>(floats, is_wrong)) return false;
    std::byte* data = floats.data;
    for (Index i = 0, size = floats.layout.span(); i < size; ++i) {
      Bits bits;
      std::memcpy(&bits, data + i * sizeof bits, sizeof bits);
      bits = is_wrong(bits) ? Bits{0} : bits;
      std::memcpy(data + i * sizeof bits, &bits, sizeof bits);
    }
    return true;
  });
}

}  // namespace

std::optional<std::string_view> broken_limit(const Definition& definition,
                                             const onednn::Primitive& primitive) {
  for (const Limit& limit : limits) {
    if (limit.is_broken(definition, primitive)) return limit.name;
  }
  if (may_hide_overflow(definition, primitive.output().dtype)) return "gelu-large-finite";
  const auto values = [&](std::size_t i) { return definition.inputs[i].array.read(); };
  if (definition.inputs[0].array.dtype() == DType::s32 && onednn::may_overflow(primitive.problem(), values))
    return "an average may overflow in s32";
  // The old result is not at hand here.
  if (definition.recipe->is("gemm") && primitive.output().dtype == DType::s32 &&
      (definition.reads_output() || onednn::may_overflow(primitive.problem(), values)))
    return "a sum may overflow in s32";
  if (primitive.output().dtype == DType::bf16 &&
      onednn::may_round(primitive.problem(), primitive.kernel(), onednn::linked_release(), values))
    return "a gradient may add up in bf16";
  const auto extremes = [&](std::size_t i) { return extremes_of(definition.inputs[i]); };
  if (has_int8_weights(definition) && onednn::architecture() == "x64" &&
      onednn::saturating_input(primitive.problem(), primitive.kernel(), extremes))
    return "int8 may saturate without VNNI";
  return std::nullopt;
}

bool survives_reorder(const Memory& source, DType target) {
  return source.dtype != DType::s32 || target != DType::s32 ||
         !any_bits<std::int32_t>(source,
                                 [](std::int32_t value) { return value < -(1 << 24) || value > 1 << 24; });
}

bool has_fragile_bits(const Memory& memory) {
  if (!is_float(memory.dtype) || memory.dtype == DType::f64 || is_tiny(memory.dtype)) return false;
  return with_bits(memory.dtype, HUGE_VAL, [&]<class Bits>(Bits infinity) {
    return any_bits<Bits>(memory, [=](Bits bits) {
      return (bits != 0 && (bits & infinity) == 0) || (bits & std::numeric_limits<Bits>::max()) > infinity;
    });
  });
}

Mending mending_of(const Definition& definition, const onednn::Primitive& primitive) {
  // Rounding to an integer, and saturation, do the same.
  if (!is_float(primitive.output().dtype)) return Mending::none;
  const std::vector<PostOp>& posts = definition.posts;
  if (std::any_of(posts.begin(), posts.end(), is_gelu) && gelu_overflows()) return Mending::finite;
  // The scales and zero points that come after the last function may give it any sign.
  const auto comes_last = [&](const onednn::Operand& x) {
    if (!x.attribute || posts.empty()) return x.attribute.has_value();
    return x.argument == onednn::Argument::dst && x.attribute->role != onednn::Attribute::Role::output_scales;
  };
  const Mending otherwise = multiplies_padding(primitive) && !is_quickly_seen_finite(definition, primitive)
                                ? Mending::finite
                                : Mending::none;
  if (std::ranges::any_of(primitive.problem().inputs, comes_last)) return otherwise;
  const std::string_view last = posts.empty() ? definition.recipe->algorithm : posts.back().fused.algorithm;
  // corpus/known/softplus-negative.lf
  if (last == "eltwise_soft_relu" && (!posts.empty() || definition.recipe->is("eltwise")))
    return Mending::not_negative;
  // corpus/known/log-softmax-positive.lf: only with a fused multiply-add.
  if (last == "softmax_log" && definition.recipe->is("softmax") && primitive.kernel().starts_with("jit") &&
      !primitive.kernel().ends_with("sse41"))
    return Mending::not_positive;
  return otherwise;
}

bool mend(Mending mending, const Memory& result) {
  if (mending == Mending::finite) {
    if (!may_reach(result, HUGE_VAL)) return true;
    // The next way may leave the padding as it finds it.
    std::memset(result.data, 0, result.layout.span() * size_of(result.dtype));
    return false;
  }
  if (mending != Mending::none) clear_sign(result, mending == Mending::not_negative);
  return true;
}

}  // namespace layoutfuzz::core
