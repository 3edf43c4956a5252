#pragma once

#include <map>
#include <set>

#include "triage/workload.hpp"

namespace layoutfuzz {

using Counts = std::map<std::string, Index>;

/// The steps of one operator that ran.
struct OperatorTally {
  Index steps = 0;
  Index fallback = 0;   ///< through a plain kernel; with `kernel`, all but those that had nothing to do
  Index kernel = 0;     ///< through a kernel of the library under test
  Index non_plain = 0;  ///< of those, on an operand that is not row-major
  Index skipped = 0;    ///< not counted in `steps`
  Counts kinds;         ///< its operands, by kind of array
};

/// What a run checked.
struct Tally {
  Index programs = 0;
  Index steps = 0;
  Index skipped = 0;
  Index unchecked = 0;  ///< steps that computed on something not finite
  Index compared = 0;   ///< elements
  std::map<std::string, OperatorTally> operators;
  Counts kernels;
  Counts skip_reasons;
  Index left_out = 0;  ///< elements of results that have no one right value, and were not compared
  Index tight = 0;     ///< steps that the tight loop checked; the naive reference did the others
  /// Kernels that oneDNN lists after its first choice for some problem, named as in `kernels`.
  std::set<std::string> runners_up = {};

  void add(const Program& program, const Outcome& outcome);
  void add(const Operator& op, const StepRecord& record);
  void add(const Tally& other);

  /// The runners-up that no step ran.
  std::vector<std::string> unreached() const;

  /// Whether some step that computes ran, and something was compared.
  bool checked_an_operator() const;
};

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

  bool has_new_finding() const;
};

/// New before known, and each the worst first.
void sort_findings(std::vector<Finding>& findings);

}  // namespace layoutfuzz
