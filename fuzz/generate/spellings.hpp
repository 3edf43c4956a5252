#pragma once

#include <layoutfuzz/harness/offer.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {

/// Gives some steps one of the offer's spellings. All calls of a graph get the same.
void draw_spellings(Program& program, const Offer& offer, Random& random);

}  // namespace layoutfuzz
