#pragma once

#include "audit/audit.hpp"
#include "audit/neighbours.hpp"

namespace layoutfuzz::audit {

/// What is known of a failure beside its program.
struct Circumstances {
  std::string isa;  ///< that it ran on
  Limits limits;
  std::optional<record::AtenCall> call;  ///< if it was recorded. The changes are then in PyTorch's terms
  std::vector<Sized> other_sizes;        ///< of the same problem
  bool corrupts_memory = false;          ///< its bug does, however the failure shows

  /// Of other failures by the same bug. A change that was tried there, and never passed, is left out.
  std::vector<Trial> earlier;
  Instant deadline = Instant::max();
};

/// Tries changes that a user could make to avoid a failure, on the program at its real size: other layouts,
/// fewer post-ops or no oneDNN, lower instruction sets and, unless memory is corrupted, other thread counts.
/// A change passes only if it does so in several fresh processes, and fails at none of the other sizes. Of
/// each sort it stops at the first that passes.
std::vector<Trial> try_remedies(const Failing& failing, const Setup& setup, const Circumstances& known);

/// Whether `validate` accepts it.
bool is_valid(const Program& program, const Limits& limits);

}  // namespace layoutfuzz::audit
