#include "triage/failure_context.hpp"

#include <cmath>

#include "triage/store/files.hpp"

namespace layoutfuzz {

Finding finding_of(const FailureContext& failure_context, const Confirmed& confirmed) {
  const Failing& failing = confirmed.failing;
  return {.subject = failure_context.subject,
          .fault = failure_context.fault,
          .op = failing.step().op->name,
          .failure = failing.failure,
          .features = key_of(failing).features,
          .program = print(failing.program),
          .original_program = failure_context.program,
          .origin = failure_context.origin,
          .reproduced = confirmed.reproduced,
          .attempts = confirmed.attempts,
          .guard = confirmed.guard,
          .environment = failure_context.environment};
}

Failing failing_of(const Finding& finding) {
  Program program = checked_program(finding.signature, finding.program, {HUGE_VAL, HUGE_VAL});
  Failure failure = finding.failure;
  failure.step = static_cast<int>(program.steps.size()) - 1;
  return {std::move(program), std::move(failure)};
}

}  // namespace layoutfuzz
