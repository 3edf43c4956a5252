#pragma once

#include <cstdint>
#include <deque>

#include <layoutfuzz/harness/oracle.hpp>

namespace layoutfuzz {

/// Where a generated program has its guard pages: at each end by turns, but mostly where overruns go.
inline Guard guard_for(std::uint64_t index) { return index % 4 == 3 ? Guard::start : Guard::end; }

/// Generated programs that wait to be run. A worker makes them itself, which spares printing and parsing.
struct Series {
  /// How many are worth one request.
  static constexpr std::size_t usual_length = 128;

  Offer offer;  ///< the subject's, but for its operators
  std::uint64_t seed = 0;
  std::deque<std::uint64_t> indices;
};

}  // namespace layoutfuzz
