#pragma once

#include <cstdint>
#include <deque>

#include <layoutfuzz/harness/oracle.hpp>

namespace layoutfuzz {

/// Where a generated program has its guard pages: at each end by turns, but mostly where overruns go.
inline Guard guard_for(std::uint64_t index) { return index % 4 == 3 ? Guard::start : Guard::end; }

/// Where a series gets its programs.
struct Source {
  Offer offer;  ///< the subject's, but for its operators
  std::uint64_t seed = 0;
  int edited_percent = 0;  ///< of the programs are edits of a parent. Above 0, the worker gives feedback
  std::vector<Program> parents;  ///< valid, and within the offer
  std::string kernel;            ///< a shell pattern: only programs that reach such a kernel are run
  bool sifts = false;            ///< most programs are single steps, of which a `Sifter` picks some

  /// Whether the program of that index runs only if the sifter takes it.
  bool is_sifted(std::uint64_t index) const;

  /// Whether the program of that index is the generator's, as it stands.
  bool is_generated(std::uint64_t index) const;
  Program program(std::uint64_t index) const;
};

/// Something that a program was the first in its worker to do.
struct Novelty {
  std::uint64_t index;
  int step;
  std::uint32_t mark;
};

/// Programs that wait to be run. A worker makes them itself, which spares printing and parsing.
struct Series : Source {
  /// How many are worth one request.
  static constexpr std::size_t usual_length = 128;

  std::deque<std::uint64_t> indices;
  std::vector<Novelty> novelties;  ///< of those that were taken off
};

}  // namespace layoutfuzz
