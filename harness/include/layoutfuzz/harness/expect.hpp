#pragma once

#include <memory>

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {

struct PaletteArray;

/// The reference's state of one storage.
struct Expected {
  std::vector<double> values;
  std::vector<bool> defined;  ///< for each element, or empty if all are

  /// It was computed from something outside oneDNN's contract, such as a NaN. That may have
  /// reached its padding too, and from there any later result.
  bool wild = false;

  /// Stands for `values`, which are empty then. Only the oracle sets it, for a large array that no step has
  /// written.
  std::shared_ptr<const PaletteArray> palette = {};

  /// Within a graph's call, how far each value may be off, since nobody sees it. Empty if none is.
  std::vector<float> bounds = {};

  bool is_defined(Index position) const { return defined.empty() || defined[position]; }
};

/// What the results of a step that computes should hold afterwards, post-ops and request included.
struct Expectation {
  std::vector<reference::Result> results;  ///< one for each of `Call::results`
  bool wild = false;                       ///< then each of their numbers is unspecified
  bool tight = false;                      ///< the tight loop gave it, which is for large sums of products
};

/// `storages` is the state before the step. Nothing if it reads an element that was never written.
/// Without `infinities`, one counts as a NaN does.
std::optional<Expectation> expect(const Call& call, const std::vector<Expected>& storages,
                                  bool infinities = true);

}  // namespace layoutfuzz
