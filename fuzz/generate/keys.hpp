#pragma once

#include <layoutfuzz/harness/offer.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {

/// From `low` to `high`, with each doubling about as likely as the next. `low` is above 0.
Index long_tail(Random& random, Index low, Index high);

/// Draws one key of a step anew, knowing only what the operator's row says of it. The step may come out as it
/// was, or invalid. `result` is the shape that a layout has to fit.
void redraw_key(Step& step, const Key& key, const Shape& result, const Offer& offer, Random& random);

}  // namespace layoutfuzz
