#pragma once

#include <deque>
#include <functional>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/subject.hpp>

#include "harness/worker/json.hpp"

namespace layoutfuzz {

/// Where a generated program has its guard pages: at each end by turns, but mostly where overruns go.
inline Guard guard_for(std::uint64_t index) { return index % 4 == 3 ? Guard::start : Guard::end; }

/// Something that a program was the first in its worker to do.
struct Novelty {
  std::uint64_t index;
  int step;
  std::uint32_t feature_hash;
};

/// Programs that wait to be run. A worker's child makes them itself, which spares printing and parsing, so
/// this only has to tell the child's `BatchRunner` how.
class Batch {
 public:
  using Maker = std::function<Program(std::uint64_t index)>;

  virtual ~Batch() = default;
  /// For the child, which finds "indices" and "timeout" added.
  virtual Json request() const = 0;
  /// Makes the same programs on this side, whatever becomes of the batch.
  virtual Maker maker() const = 0;
  /// The seed from which the generator makes that program, if it does.
  virtual std::optional<std::uint64_t> seed_of(std::uint64_t index) const = 0;

  std::deque<std::uint64_t> indices;
  std::vector<Novelty> novelties;  ///< of those that were taken off
};

/// A subject that saves time if it knows what is coming, and answers the oracle from what it has run already.
class RunsAhead {
 public:
  virtual ~RunsAhead() = default;
  /// How many of the coming programs it wants now.
  virtual std::size_t programs_wanted() const = 0;
  /// They are then run as usual, in that order. This finds no failure, and gives up after so many seconds.
  virtual void run_ahead(std::span<const std::pair<Program, Guard>> programs, double seconds) = 0;
  /// That program is run now.
  virtual void expect(const Program& program) = 0;
  /// Whether the programs that come are a series'. What it has kept waits for the series to go on.
  virtual void set_in_series(bool is_in_series) = 0;
};

/// Room for what a `BatchRunner` learns. It starts as zeros, and outlives the child.
struct alignas(std::max_align_t) SearchState {
  std::array<std::byte, 4200 << 10> bytes;
};

struct Shared;

/// Runs the programs of a batch's request in a worker's child, and counts them in the journal. Gives the
/// outcome of the first that fails. It may stop early without one.
using BatchRunner = Outcome (*)(const Json& request, Subject& subject, const Offer& offer, Shared& shared);

}  // namespace layoutfuzz
