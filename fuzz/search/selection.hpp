#pragma once

#include <chrono>

#include "fuzz/search/candidate_filter.hpp"
#include "fuzz/search/series.hpp"
#include "harness/worker/journal.hpp"

namespace layoutfuzz {

/// Decides which programs of a source a worker runs, from the kernels that they would get.
class Selection {
 public:
  Selection(const Source& source, Subject& subject, CandidateFilter& filter, double timeout)
      : source_(source), subject_(subject), filter_(filter), timeout_(timeout) {}

  bool takes(const Program& program, std::uint64_t index);

  /// The program that it took last has passed.
  void passed();

  /// Notes the kernels that oneDNN lists after its first choice, for the steps of a program that has passed.
  void survey(Program program, Journal& journal) const;

 private:
  const Source& source_;
  Subject& subject_;
  CandidateFilter& filter_;
  double timeout_;
  Candidate taken_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace layoutfuzz
