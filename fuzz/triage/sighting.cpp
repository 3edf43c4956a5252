#include "fuzz/triage/sighting.hpp"

#include <cmath>

#include "reports/files.hpp"

namespace layoutfuzz {

Features features_of(const Failing& failing) {
  Features features = features_of(failing.program, failing.failure.step);
  if (!failing.failure.undocumented.empty()) features.insert(undocumented_feature);
  return features;
}

Finding finding_of(const Sighting& sighting, const Confirmed& confirmed) {
  const Failing& failing = confirmed.failing;
  return {.subject = sighting.subject,
          .fault = sighting.fault,
          .op = failing.step().op->name,
          .failure = failing.failure,
          .features = features_of(failing),
          .program = print(failing.program),
          .original_program = sighting.program,
          .origin = sighting.origin,
          .reproduced = confirmed.reproduced,
          .attempts = confirmed.attempts,
          .guard = confirmed.guard,
          .environment = sighting.environment};
}

Failing failing_of(const Finding& finding) {
  Program program = checked_program(finding.signature, finding.program, {HUGE_VAL, HUGE_VAL});
  Failure failure = finding.failure;
  failure.step = static_cast<int>(program.steps.size()) - 1;
  return {std::move(program), std::move(failure)};
}

}  // namespace layoutfuzz
