#pragma once

#include "reports/runs.hpp"

namespace layoutfuzz {

/// Several runs as one.
struct Report {
  /// Counts and seconds are sums. Where the runs differ in a name, it lists them all. Of the findings with
  /// one signature it keeps the smallest that reproduces.
  Summary summary;

  std::vector<Run> runs;
  std::vector<std::string> releases;      ///< of oneDNN, the oldest first
  std::map<std::string, Counts> seen_on;  ///< for each signature, its count on each release
};

Report merge(std::vector<Run> runs);

/// For a terminal: the first new findings in full, the runs, and the summary.
std::string describe(const Report& report);

/// JSON: the summary, with `runs`, and with `releases` in each finding.
std::string to_text(const Report& report);

}  // namespace layoutfuzz
