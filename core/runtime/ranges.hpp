// Kernels that are right only for some values.
#pragma once

#include <layoutfuzz/core/memory.hpp>

#include "core/onednn/primitive.hpp"
#include "core/runtime/definition.hpp"

namespace layoutfuzz::core {

/// The name of a bug or a limit that makes `primitive` wrong for the values that the inputs hold now.
std::optional<std::string_view> broken_limit(const Definition& definition,
                                             const onednn::Primitive& primitive);

/// Whether a reorder keeps every element that `target` can hold. One may take s32 through f32, as documented.
bool survives_reorder(const Memory& source, DType target);

/// Whether it has a float that a reorder may give other bits: a subnormal number, -0 or a NaN.
bool has_fragile_bits(const Memory& memory);

/// What a result needs where the values that a kernel gets wrong arise inside it.
enum class Mending {
  none,
  not_negative,
  not_positive,
  finite,  ///< if it is not, the operator must run again another way, so its inputs must survive
};
Mending mending_of(const Definition& definition, const onednn::Primitive& primitive);

/// Repairs a primitive's result, which has no gaps. False if that cannot be done.
bool mend(Mending mending, const Memory& result);

}  // namespace layoutfuzz::core
