#pragma once

#include <layoutfuzz/harness/program.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {

/// Gives an `array` step of that type other contents than the usual small integers.
void draw_unusual_values(Random& random, DType dtype, Step& step);

}  // namespace layoutfuzz
