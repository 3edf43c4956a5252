#pragma once

#include <set>

#include "triage/summary.hpp"

namespace layoutfuzz {

/// What an earlier run had already, and so fails no later one.
class Baseline {
 public:
  Baseline() = default;
  explicit Baseline(const Summary& earlier);

  bool has(const Finding& finding) const { return signatures_.contains(finding.signature); }

  /// Those of its findings.
  const std::vector<FailureKey>& symptoms() const { return symptoms_; }

  /// Whether a problem of the user's that fails, or was not checked, fared no better in it.
  bool has(const Audited& problem) const;

  /// Marks the problems and the findings that it has. A finding that a problem of the user's meets is marked
  /// only if that problem failed in it too, and one that a neighbour meets only if it ran the problem.
  void mark(Summary& summary) const;

 private:
  using Problems = std::set<std::string>;  // as their lines and their programs, which do not move in a log

  std::set<std::string> signatures_;
  std::vector<FailureKey> symptoms_;
  Problems ran_;
  Problems failed_;
  Problems skipped_;
  Problems unchecked_;  // those too, and all that ran only in part or on a stand-in
};

}  // namespace layoutfuzz
