// Small chains of steps that give an array of the shape and the type that they took. Each function throws
// `NotOffered` for an array without an axis or without elements.
#pragma once

#include "fuzz/generate/history.hpp"

namespace layoutfuzz {

/// A new array or view, whose elements mostly come from other places of `x`.
const ArrayInfo& rearranged(History& history, Random& random, const ArrayInfo& x);

/// Two views of `x` of one shape: shifted against each other, apart, or interleaved.
std::pair<const ArrayInfo*, const ArrayInfo*> two_parts(History& history, Random& random, const ArrayInfo& x);

/// A step, yet to be appended, that puts a part of `updates` into `x`. The two have one shape.
Step scattering(History& history, Random& random, const ArrayInfo& x, const ArrayInfo& updates);

}  // namespace layoutfuzz
