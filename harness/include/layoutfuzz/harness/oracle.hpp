#pragma once

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz {

struct RunOptions {
  Guard guard = Guard::end;
  double timeout = 10;           ///< the seconds that the subject has for a small step; a large one gets more
  const Offer* offer = nullptr;  ///< the subject's, outside which a step is skipped; null if it takes all
};

/// Runs a valid program on a subject and on the reference in lock step, in this process, and compares all
/// that is live after each step. With hundreds of live arrays it compares the idle ones less often, and runs
/// a program that fails a second time, to find the step.
Outcome run(const Program& program, Subject& subject, const RunOptions& options = {});

}  // namespace layoutfuzz
