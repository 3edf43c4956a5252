#pragma once

#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz::target {

/// oneDNN gives libFuzzer no coverage, so this tells it what each step was: the operator, the kernel, the
/// types, the kinds of operand, the channel tails and the request.
void count_steps(const Program& program, const Outcome& outcome);

/// Counts an input as such. libFuzzer does not start unless some input covers something, even an empty one.
void count_input();

/// Wipes the coverage of the current input, so that libFuzzer sees no reason to keep it.
void wipe_coverage();

}  // namespace layoutfuzz::target
