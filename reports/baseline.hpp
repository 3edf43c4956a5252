#pragma once

#include <set>

#include "reports/summary.hpp"

namespace layoutfuzz {

/// What an earlier run had already, and so fails no later one.
class Baseline {
 public:
  Baseline() = default;
  explicit Baseline(const Summary& earlier);

  bool has(const Finding& finding) const { return signatures_.contains(finding.signature); }

  /// Whether it has a finding of that kind in that operator.
  bool has_like(const Finding& finding) const { return sorts_.contains({finding.failure.kind, finding.op}); }

  /// Marks the findings that it has. Where both runs are audits, one that a further problem of the workload
  /// now meets is not marked.
  void mark(Summary& summary) const;

 private:
  std::set<std::string> signatures_;
  std::set<std::pair<FindingKind, std::string>> sorts_;
  std::optional<std::set<std::string>> failed_problems_;  // as programs, which do not move with a log's lines
};

}  // namespace layoutfuzz
