#pragma once

#include <cstdint>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {

/// Program number `index` of a seed. It is valid, it keeps to the offer, and it is the same on every machine.
/// Throws `std::invalid_argument` if the offer leaves no step that computes.
Program generate(const Offer& offer, std::uint64_t seed, std::uint64_t index);

}  // namespace layoutfuzz
