#pragma once

#include "harness/lowering/describe.hpp"

namespace layoutfuzz::lowering {

/// A step as one bare primitive.
struct Plan {
  dnn::Problem problem;
  std::vector<Described> operands;  ///< the problem's inputs, then its outputs, as they lie in memory
  bool packs = false;               ///< the weights are reordered to the layout that the primitive asks for

  std::span<const Described> outputs() const { return std::span(operands).last(problem.outputs.size()); }
  std::optional<dnn::Desc> unpacked() const { return packs ? std::optional(operands[1].desc) : std::nullopt; }
};

/// For a step that computes, a `read` or a `relayout`. Throws `Unrunnable`.
Plan lower(const Call& call, const Situation& situation);

/// The reorder that gives an array's elements in row-major order. Throws `Unrunnable`.
Plan lower_read(const ArrayInfo& array, const Situation& situation);

}  // namespace layoutfuzz::lowering
