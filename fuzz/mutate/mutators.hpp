#pragma once

#include <atomic>
#include <span>

#include <layoutfuzz/harness/offer.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {

/// One way to change a program.
struct Mutator {
  /// A valid program to edit, with one of its steps and one of its arrays picked by chance.
  struct Site {
    Program program;
    const Checker& checker;  ///< has taken the whole program as it was
    std::size_t place;
    const ArrayInfo& array;
    const Offer& offer;
    Random& random;

    Step& step() { return program.steps[place]; }
  };

  std::string_view name;
  int weight;  ///< how often it is tried, against the others

  /// The steps that its site may have.
  bool (*suits)(const Step& step);

  /// May leave the program as it is, or invalid: shapes are repaired afterwards, and what stays invalid is
  /// dropped.
  void (*edit)(Site& site);

  // Its yield in this process.
  mutable std::atomic<std::uint64_t> tried = 0;
  mutable std::atomic<std::uint64_t> yielded = 0;  ///< tries that gave another valid program within the offer
};

std::span<const Mutator> mutators();

}  // namespace layoutfuzz
