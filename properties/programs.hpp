#pragma once

#include <ostream>

#include <rapidcheck.h>

#include "fuzz/generate/generate.hpp"
#include "triage/reduce/reduce.hpp"

namespace layoutfuzz {

inline void showValue(const Program& program, std::ostream& out) { out << print(program); }

/// Shrinks by the reducer's passes, and in no other way.
inline rc::Gen<Program> reducible(rc::Gen<Program> programs) {
  return rc::gen::shrink(rc::gen::noShrink(std::move(programs)), [](const Program& program) {
    return rc::seq::fromContainer(simplifications(program));
  });
}

/// Generated programs that keep to the offer.
inline rc::Gen<Program> programs_for(const Offer& offer) {
  return reducible(rc::gen::map(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()),
                                [offer](std::uint64_t seed) { return generate(offer, seed, 0); }));
}

}  // namespace layoutfuzz
