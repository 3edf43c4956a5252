#pragma once

#include <array>
#include <cstdint>

#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {

/// All that the generator draws a program from. Each part of a step has random numbers of its own, so that
/// one part can be drawn again while the others stay. Such a relative of a program often gets the same
/// kernel.
struct Genes {
  enum Part : std::size_t {
    types,
    layout,
    sizes,
    keys,     ///< and whatever else the operator's rule draws, such as a window
    fusions,  ///< post-ops, scales and modes
    history,  ///< each operand's past, the output, the request, and whether there are post-ops
    parts
  };

  std::uint64_t seed = 0;  ///< alone decides the operator
  std::array<std::uint16_t, parts> salts{};

  Random numbers_for(Part part, std::uint64_t step_seed) const {
    return {step_seed, salts[part] * parts + part};
  }

  /// With at least one part drawn again. The types and the layout, which most decide the kernel, mostly stay.
  Genes varied(Random& random) const {
    constexpr std::array<int, parts> percents{12, 15, 60, 45, 45, 40};
    Genes other = *this;
    while (other.salts == salts) {
      for (std::size_t part = 0; part < parts; ++part) {
        if (random.percent(percents[part])) other.salts[part] = static_cast<std::uint16_t>(random.next());
      }
    }
    return other;
  }
};

}  // namespace layoutfuzz
