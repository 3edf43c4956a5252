#pragma once

#include "harness/lowering/describe.hpp"

namespace layoutfuzz::lowering {

/// A step as one bare problem.
struct Plan {
  dnn::Problem problem;
  std::vector<Described> operands;  ///< the problem's inputs, then its outputs, as they lie in memory
  bool packs = false;               ///< the weights are reordered to the layout that the primitive asks for
  std::vector<const ArrayInfo*> results = {};  ///< for each output, the array whose storage it is or becomes
  bool may_saturate = false;                   ///< a graph has an int8 product that is exact only with VNNI

  std::span<const Described> outputs() const { return std::span(operands).last(problem.outputs.size()); }
  std::optional<dnn::Desc> unpacked() const { return packs ? std::optional(operands[1].desc) : std::nullopt; }
};

/// For a step that computes, a `read` or a `relayout`. Throws `Unrunnable`.
Plan lower(const Call& call, const Situation& situation);

/// Moves apart the rows of each operand that has gaps, until it spans 2^`bits` elements. Throws `Unrunnable`.
void widen_gaps(Plan& plan, Index bits, const Situation& situation);

/// The reorder that gives an array's elements in row-major order. Throws `Unrunnable`.
Plan lower_read(const ArrayInfo& array, const Situation& situation);

}  // namespace layoutfuzz::lowering
