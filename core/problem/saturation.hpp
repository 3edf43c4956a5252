#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/onednn/primitive.hpp"

namespace layoutfuzz::core::onednn {

/// The input of a primitive with weights, 0 or 1, on whose values an int8 kernel may be inexact. Without
/// VNNI, oneDNN saturates pairs of products in 16 bits, and halves the weights for a signed source. Both are
/// documented. `values` reads an input.
std::optional<std::size_t> saturating_input(const Primitive& primitive,
                                            const std::function<std::vector<double>(std::size_t)>& values);

}  // namespace layoutfuzz::core::onednn
