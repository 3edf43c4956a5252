#pragma once

#include <chrono>

#include "fuzz/search/ancestors.hpp"
#include "fuzz/search/series.hpp"
#include "harness/worker/journal.hpp"

namespace layoutfuzz {

/// Decides which programs of a source a worker runs, from the kernels that they would get.
class Selection {
 public:
  Selection(const Source& source, Subject& subject, Experience& experience, double timeout)
      : source_(source), subject_(subject), experience_(experience), timeout_(timeout) {}

  bool takes(const Program& program, std::uint64_t index);

  /// The program that it took last has passed.
  void passed();

  /// Notes the kernels that oneDNN lists after its first choice, for the steps of a program that has passed.
  void survey(Program program, Journal& journal) const;

 private:
  const Source& source_;
  Subject& subject_;
  Experience& experience_;
  double timeout_;
  Candidate taken_;
  std::optional<Genes> genes_;  // of that one
  std::chrono::steady_clock::time_point start_;
};

}  // namespace layoutfuzz
