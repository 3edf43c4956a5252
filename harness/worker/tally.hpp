#pragma once

#include <map>
#include <set>

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/outcome.hpp>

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

/// Calls `visit(op, record)` for each record of an outcome. The steps of a graph that was checked count too.
template <class Visit>
void for_each_record(const Program& program, const Outcome& outcome, Visit visit) {
  for (const StepRecord& record : outcome.records) {
    const Step& step = program.steps[record.step];
    visit(*step.op, record);
    if (!step.graph || !record.skipped.empty() || record.unchecked) continue;
    for (const Step& inner : step.graph->steps) {
      if (inner.op->computes()) visit(*inner.op, StepRecord{record.step});
    }
  }
}

}  // namespace layoutfuzz
