// The programs of recorded calls and regions.
#pragma once

#include <layoutfuzz/harness/checker.hpp>

#include "audit/record/aten.hpp"

namespace layoutfuzz::record {

/// The subject that makes a recorded call as it was.
inline constexpr const char* subject_of_calls = "torch-strided";

/// Whether a call has a result that can be right or wrong.
enum class Role {
  computes,
  computes_nothing,  ///< it allocates, or tells a size or one element
  draws,             ///< random numbers
};
Role role_of(const AtenCall& call);

struct Stated {
  /// Its arrays lie as the tensors do. Its last step calls a graph that says what the call means, and has the
  /// key `aten`, by which PyTorch's subject makes the very call that was recorded.
  Program program;
  std::string refusal = {};             ///< why there is no program, if so
  std::vector<std::string> notes = {};  ///< how it differs from the call

  std::string stand_in = {};  ///< why a pass does not count as a check, if so

  /// Those of its products, and at least one for each element of its largest tensor. 0 for a product that the
  /// table lacks.
  double multiply_adds = 0;
};

Stated state(const AtenCall& call, const Limits& limits);

/// The steps of such a program, for a subject to spell in its own way.
Program unpinned(Program program);

/// A valid program that calls the region as a graph, after its first call if that was another. Nothing if the
/// language lacks one of its operators.
std::optional<Program> state(const Region& region, const Limits& limits);

}  // namespace layoutfuzz::record
