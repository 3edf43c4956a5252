#pragma once

#include <map>
#include <set>

#include "harness/worker/tally.hpp"
#include "triage/workload.hpp"

namespace layoutfuzz {

struct Summary {
  std::string subject;
  std::string fault;
  std::optional<std::uint64_t> seed;
  Environment environment;
  double seconds = 0;
  Tally tally;
  std::vector<Finding> findings;            ///< new ones first
  std::vector<std::string> no_longer_fail;  ///< known bugs that were expected to reproduce, and do not
  std::optional<Workload> workload;         ///< of an audit
  std::vector<std::string> ops = {};        ///< the operators that `--ops` left it, or none for all
  std::vector<std::string> asked = {};      ///< the operators and families that `--ops` named
  std::vector<Audited> replayed = {};       ///< of a replay's programs, those that do not pass
};

/// New before known, and each the worst first.
void sort_findings(std::vector<Finding>& findings);

}  // namespace layoutfuzz
