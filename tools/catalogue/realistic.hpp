// Turns a small program into ones that a model might run.
#pragma once

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz::catalogue {

/// Its last step alone, on whole arrays that are row-major, channels-last, in the channel blocks that oneDNN
/// chooses, or transposed if they are matrices.
Program in_usual_layouts(const Program& program, Random& random);

/// With that type in the place of the last step's first input's.
Program retyped(Program program, DType type);

/// With a model's sizes, values and paddings in its last step. Nothing if this draw gives no such program.
std::optional<Program> realistic(Program program, Random& random);

}  // namespace layoutfuzz::catalogue
