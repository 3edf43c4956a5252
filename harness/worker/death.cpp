#include "harness/worker/death.hpp"

#include <algorithm>

#include "harness/language/edit.hpp"

namespace layoutfuzz {

Failure fatal_failure(const Program& program, const Progress& progress, FindingKind kind,
                      std::string message) {
  // Between two programs of a series, the step is still that of the first.
  const int step = std::clamp(progress.step.load(), 0, static_cast<int>(program.steps.size()) - 1);
  Failure failure{kind, step, progress.kernel.data(), std::move(message)};
  failure.undocumented = progress.undocumented.data();
  if (progress.illegal_instruction[0] != '\0') {
    failure.kind = FindingKind::illegal_instruction;
    failure.message = progress.illegal_instruction.data();
  } else if (progress.stray_access[0] != '\0') {
    failure.kind = FindingKind::out_of_bounds;
    failure.message = progress.stray_access.data();
  }
  Checker checker = checker_after(program, step);
  failure.operands = declared_operands(checker, checker.add(program.steps[step]));
  return failure;
}

}  // namespace layoutfuzz
