#pragma once

#include <layoutfuzz/harness/program.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {

/// Gives an `array` step of that type other contents than the usual small integers.
void draw_unusual_values(Random& random, DType dtype, Step& step);

/// Gives it small integers with infinities among them, which in a mask are all negative.
void draw_infinities(Random& random, Step& step, bool as_mask);

/// Values of any magnitude that the type holds, up to its ends.
void draw_long_tail(Random& random, DType dtype, Step& step);

}  // namespace layoutfuzz
