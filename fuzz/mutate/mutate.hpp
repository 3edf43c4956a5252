#pragma once

#include <cstdint>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {

/// What a mutated program may cost, so that a fuzzer does not drift into slow ones.
inline constexpr Limits mutation_limits{16e6, 1.5e6};

/// A valid program that keeps to the offer: a new one, or one like `program`, which need do neither.
Program mutate(const Program& program, const Offer& offer, std::uint64_t seed);

/// A valid program in which the steps of `b` go on with some arrays of `a`. It keeps to the offer.
Program splice(const Program& a, const Program& b, std::uint64_t seed, const Offer& offer = {});

}  // namespace layoutfuzz
