#pragma once

#include <functional>

#include <layoutfuzz/harness/transcript.hpp>

#include "core/problem/problem.hpp"
#include "harness/lowering/describe.hpp"

namespace layoutfuzz::subjects {

/// A step as one bare primitive, before that is built.
struct Plan {
  core::onednn::Problem problem;
  std::vector<Described> inputs;  ///< as they lie in memory, in the problem's order
  Described out;                  ///< without data if the step makes its storage only later
  bool has_weights = false;       ///< as its second input
  bool packs = false;             ///< the weights are reordered to the layout that the primitive asks for
};

/// The memory of an array's whole storage.
using MemoryOf = std::function<const core::Memory&(const ArrayInfo&)>;

/// `call` is the step that `checker` took last, and has not run yet.
Transcript transcript_of(const Plan& plan, const Call& call, const Checker& checker,
                         const MemoryOf& memory_of);

}  // namespace layoutfuzz::subjects
