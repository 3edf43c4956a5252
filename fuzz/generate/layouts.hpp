#pragma once

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/generate/profile.hpp"

namespace layoutfuzz {

/// Padding and parents may make a storage larger than its array, but not so much that it slows the run.
inline bool is_affordable(double elements, const Shape& shape) {
  return elements <= 4200 + 2.0 * static_cast<double>(count(shape));
}

/// A tag for that shape, which is no scalar, from an offer that has layouts. Empty is row-major.
std::string draw_layout(Random& random, const Offer& offer, const Profile::Layouts& chances,
                        const Shape& shape);

}  // namespace layoutfuzz
