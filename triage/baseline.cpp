#include "triage/baseline.hpp"

#include <algorithm>

namespace layoutfuzz {
namespace {

// A line that a later log spells otherwise, as with another kernel, may still be the same program.
std::vector<std::string> identities_of(const Audited& problem) {
  std::vector<std::string> all{problem.text, problem.program};
  std::erase(all, "");
  return all.empty() ? std::vector{problem.file + ": " + problem.reason} : all;
}

bool is_among(const Audited& problem, const std::set<std::string>& problems) {
  return std::ranges::any_of(identities_of(problem),
                             [&](const std::string& one) { return problems.contains(one); });
}

}  // namespace

Baseline::Baseline(const Summary& earlier) {
  for (const Finding& finding : earlier.findings) {
    signatures_.insert(finding.signature);
    if (find_operator(finding.op) != nullptr)
      symptoms_.push_back(finding.key().at(FailureKey::Level::symptom));
  }
  const auto add = [&](const Audited& problem) {
    for (const std::string& identity : identities_of(problem)) {
      (problem.result.is_skipped() ? skipped_ : ran_).insert(identity);
      if (problem.fails()) failed_.insert(identity);
      if (!problem.is_checked()) unchecked_.insert(identity);
    }
  };
  std::ranges::for_each(earlier.replayed, add);
  if (earlier.workload) std::ranges::for_each(earlier.workload->problems, add);
}

bool Baseline::has(const Audited& problem) const {
  if (problem.result.is_skipped()) return is_among(problem, skipped_);
  return is_among(problem, problem.fails() ? failed_ : unchecked_);
}

void Baseline::mark(Summary& summary) const {
  std::set<std::string> met_anew;
  const auto mark_as = [&](Audited& problem, bool is_old) {
    problem.in_baseline = is_old;
    if (problem.fails() && !is_old) met_anew.insert(problem.signature);
  };
  for (Audited& program : summary.replayed) mark_as(program, has(program));
  if (summary.workload) {
    std::set<std::string> places;  // of the problems that it ran
    for (Audited& problem : summary.workload->problems) {
      mark_as(problem, has(problem));
      if (is_among(problem, ran_)) places.insert(problem.place());
    }
    for (Audited& neighbour : summary.workload->neighbours)
      mark_as(neighbour, places.contains(neighbour.place()) && signatures_.contains(neighbour.signature));
  }
  for (Finding& finding : summary.findings)
    finding.in_baseline = has(finding) && !met_anew.contains(finding.signature);
  sort_findings(summary.findings);
}

}  // namespace layoutfuzz
