#pragma once

#include <cstdint>

#include <layoutfuzz/harness/subject.hpp>

#include "fuzz/generate/genes.hpp"

namespace layoutfuzz {

/// Program number `index` of a seed. It is valid, it keeps to the offer, and it is the same on every machine.
/// Throws `std::invalid_argument` if the offer leaves no step that computes.
Program generate(const Offer& offer, std::uint64_t seed, std::uint64_t index);

/// The same, but with one drawn operator: its operands with their pasts, the step, and perhaps a twin of it.
Program generate_step(const Offer& offer, const Genes& genes);

/// A valid program as it is, then one or two generated steps that compute, with the steps that prepare them.
/// They go on with its live arrays where any suits an offered operator. The new steps keep to the offer; the
/// given ones need not. Throws as `generate` does, and `InvalidProgram` if `program` is not valid.
Program continued(const Program& program, const Offer& offer, std::uint64_t seed);

}  // namespace layoutfuzz
