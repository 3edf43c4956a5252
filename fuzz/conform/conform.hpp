#pragma once

#include "harness/worker/worker.hpp"

namespace layoutfuzz::conformance {
// Checks that an adapter keeps the contracts of `Subject` and `Offer`, so that its findings are the
// library's.

/// What became of one check.
struct Verdict {
  std::string check;
  Index cases = 0;                    ///< that it could try on this subject
  std::vector<std::string> mistakes;  ///< each says what to fix
};

/// Runs the checks in order, in child processes. It stops after the first that finds a mistake, since each
/// relies on those before it. The process must have no other thread.
std::vector<Verdict> conform(const Setup& setup);

}  // namespace layoutfuzz::conformance
