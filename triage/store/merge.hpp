#pragma once

#include "triage/store/runs.hpp"

namespace layoutfuzz {

/// Several runs as one.
struct Report {
  /// Counts and seconds are sums. Where the runs differ in a name, it lists them all. Of the findings with
  /// one signature it keeps the smallest that reproduces.
  Summary summary;

  std::vector<Run> runs;
  std::vector<std::string> releases;      ///< of oneDNN, the oldest first
  std::map<std::string, Counts> seen_on;  ///< for each signature, its count on each release
  std::vector<std::string> missing;       ///< a sentence for each set of shards that is not whole

  /// The sum of a count of the runs.
  Index total(Index Run::*count) const;

  /// A sentence for each run that did not end well, and `missing`.
  std::vector<std::string> errors() const;
};

Report merge(std::vector<Run> runs);

}  // namespace layoutfuzz
