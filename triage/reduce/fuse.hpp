#pragma once

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// A valid program without calls, in which each step on floats that could be a post-op of an earlier one has
/// become that. A subject that fuses steps mostly runs the same kernels for it, though it may round less.
Program with_fused_steps(Program program);

}  // namespace layoutfuzz
