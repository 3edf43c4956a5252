#pragma once

#include <map>

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {

/// The error of a folded operand, in ulps. It stands for the sums of a product too, which are no longer
/// exact.
inline constexpr double folding_ulps = 8;

/// For some steps of `call.inlined`, the operands that a compiler may round anew: a divisor that is constant
/// or broadcast, for its reciprocal, and the constant weights and the bias of a product that a constant then
/// scales.
std::map<const Call*, std::vector<const ArrayInfo*>> folded_operands(const Call& call);

}  // namespace layoutfuzz
