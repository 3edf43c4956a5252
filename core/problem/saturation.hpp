#pragma once

#include <functional>

#include "core/problem/problem.hpp"
#include "core/problem/release.hpp"

namespace layoutfuzz::core::onednn {

/// The input of a problem with weights, 0 or 1, on whose values that int8 kernel may be inexact. Without
/// VNNI, oneDNN saturates pairs of products in 16 bits, and halves the weights for a signed source. Both are
/// documented. `values` reads an input.
std::optional<std::size_t> saturating_input(const Problem& problem, std::string_view kernel,
                                            const std::function<std::vector<double>(std::size_t)>& values);

/// Whether it is an average pooling of s32 that may overflow on the values of its source. The docs make its
/// accumulator an s32. Or whether it is a GEMM of int8 whose offsets or old result leave no room for its
/// sums. That result follows the inputs in `values`.
bool may_overflow(const Problem& problem, const std::function<std::vector<double>(std::size_t)>& values);

/// Whether it is the gradient of a max pooling in bf16 whose overlapping windows may give a sum that bf16
/// does not hold. The docs promise no wider accumulator, and the kernels add in the result, but
/// for the generated ones of x64 from 3.8 on.
bool may_round(const Problem& problem, std::string_view kernel, Release release,
               const std::function<std::vector<double>(std::size_t)>& values);

}  // namespace layoutfuzz::core::onednn
