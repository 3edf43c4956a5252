#pragma once

#include <cstdint>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {

/// Program number `index` of a seed. It is valid, it keeps to the offer, and it is the same on every machine.
/// Whatever operators are offered, `copy` fills storage that was reused.
Program generate(const Offer& offer, std::uint64_t seed, std::uint64_t index);

/// Whether the offer has that operator.
bool offers(const Offer& offer, const Operator& op);

}  // namespace layoutfuzz
