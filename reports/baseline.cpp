#include "reports/baseline.hpp"

#include <algorithm>

namespace layoutfuzz {

Baseline::Baseline(const Summary& earlier) {
  for (const Finding& finding : earlier.findings) {
    signatures_.insert(finding.signature);
    sorts_.emplace(finding.failure.kind, finding.op);
  }
  if (!earlier.workload) return;
  failed_problems_.emplace();
  for (const Audited& problem : earlier.workload->problems) {
    if (problem.fails()) failed_problems_->insert(problem.program);
  }
}

void Baseline::mark(Summary& summary) const {
  for (Finding& finding : summary.findings) {
    const auto meets_it_anew = [&](const Audited& problem) {
      return problem.signature == finding.signature && !failed_problems_->contains(problem.program);
    };
    finding.in_baseline = has(finding) && !(failed_problems_ && summary.workload &&
                                            std::ranges::any_of(summary.workload->problems, meets_it_anew));
  }
  sort_findings(summary.findings);
}

}  // namespace layoutfuzz
