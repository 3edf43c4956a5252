#pragma once

#include "core/onednn/primitive.hpp"
#include "core/runtime/definition.hpp"

namespace layoutfuzz::core {
// Kernels that are right only for some values of their inputs.

/// Whether `is_in_range` looks at the inputs, so that its answer must not be remembered.
bool has_limited_range(const Definition& definition);

/// Whether `primitive` is right for the values that the operator's inputs hold now.
bool is_in_range(const Definition& definition, const onednn::Primitive& primitive);

}  // namespace layoutfuzz::core
