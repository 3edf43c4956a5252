#pragma once

#include <optional>

#include "harness/worker/setup.hpp"

namespace layoutfuzz {

/// How soon the programs of a seed find an injected fault.
struct Hunt {
  struct Moment {
    Index programs = 0;
    double seconds = 0;
  };

  std::optional<Moment> triggered;
  std::optional<Moment> detected;
  std::string kind;
};

/// A failure counts only if the same program passes without the setup's fault.
Hunt hunt(const Setup& setup, const Offer& offer, std::uint64_t seed, Index programs);

}  // namespace layoutfuzz
