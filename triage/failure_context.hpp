#pragma once

#include "triage/finding.hpp"
#include "triage/reduce/reduce.hpp"

namespace layoutfuzz {
// The one way from a failure to a finding, whoever met the failure and however far it was reduced.

/// Where a failure was first met.
struct FailureContext {
  std::string subject;
  std::string fault;
  Environment environment;
  std::string program;  ///< whole, as it was given
  Origin origin;
};

/// A failure, as far as it was repeated and reduced.
struct Confirmed {
  Failing failing;
  Guard guard = Guard::end;
  int reproduced = 0;  ///< of `attempts`
  int attempts = 0;
};

/// Without a signature, which depends on whether a known bug explains it.
Finding finding_of(const FailureContext& failure_context, const Confirmed& confirmed);

/// A step that was late once, and in time whenever it was tried again. The machine explains that best.
inline bool is_passing_hang(const Finding& finding) {
  return finding.failure.kind == FindingKind::hang && finding.reproduced == 0 && finding.attempts > 0;
}

/// The way back. Throws `BadInput` if the finding's program is not valid.
Failing failing_of(const Finding& finding);

}  // namespace layoutfuzz
