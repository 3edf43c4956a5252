#pragma once

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {

/// The reference's state of one storage.
struct Expected {
  std::vector<double> values;
  std::vector<bool> defined;  ///< for each element, or empty if all are

  /// It was computed from something outside oneDNN's contract, such as a NaN. That may have
  /// reached its padding too, and from there any later result.
  bool wild = false;

  bool is_defined(Index position) const { return defined.empty() || defined[position]; }
};

/// What the output of a step that computes should hold afterwards, post-ops and request included.
struct Expectation {
  reference::Result result;
  bool wild = false;                             ///< then every number of the result is unspecified
  std::optional<reference::Result> scales = {};  ///< for `Call::written_scales`
};

/// `storages` is the state before the step. Nothing if it reads an element that was never written.
/// Without `infinities`, one counts as a NaN does.
std::optional<Expectation> expect(const Call& call, const std::vector<Expected>& storages,
                                  bool infinities = true);

}  // namespace layoutfuzz
