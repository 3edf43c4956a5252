#pragma once

#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz::target {

/// oneDNN gives libFuzzer no coverage. These tell it of the kernels that are generated from now on, and of
/// the kernel that each operator reached. With a finer signal, it would keep nearly every input.
void count_kernel_shapes();
void count_steps(const Program& program, const Outcome& outcome);

/// Counts an input as such. libFuzzer does not start unless some input covers something, even an empty one.
void count_input();

/// Wipes the coverage of the current input, so that libFuzzer sees no reason to keep it.
void wipe_coverage();

}  // namespace layoutfuzz::target
