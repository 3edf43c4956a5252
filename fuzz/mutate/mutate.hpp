#pragma once

#include <cstdint>

#include <layoutfuzz/harness/subject.hpp>

#include "fuzz/mutate/mutators.hpp"

namespace layoutfuzz {

/// What a mutated program may cost, so that a fuzzer does not drift into slow ones.
inline constexpr Limits mutation_limits{16e6, 1.5e6};

/// A valid program that keeps to the offer: a new one, or one like `program`, which need do neither.
Program mutate(const Program& program, const Offer& offer, std::uint64_t seed);

/// The same for a valid program within the offer, and a new one only if no edit succeeds.
Program edited(Program valid, const Offer& offer, Random& random);

/// One try of one mutator on a valid program. Nothing unless that gives another valid program
/// that keeps to the offer. It counts towards the mutator's yield.
std::optional<Program> mutated_by(const Mutator& mutator, const Program& program, const Offer& offer,
                                  Random& random);

/// A line for each mutator that this process has tried, with its yield.
std::string mutator_yields();

/// Mostly one step of a valid program with its history, since programs that only ever grow leave the fuzzer
/// few runs.
Program excerpt(Program program, Random& random);

/// A valid program in which the steps of `b` go on with some arrays of `a`. It keeps to the offer.
Program splice(const Program& a, const Program& b, std::uint64_t seed, const Offer& offer = {});

}  // namespace layoutfuzz
