#include "triage/result.hpp"

#include <algorithm>
#include <cmath>

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {
namespace {

Index elements_computed(const Program& program) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  Index elements = 0;
  for (const Step& step : program.steps) {
    const Call call = checker.add(step);
    if (step.op->computes()) elements += count(call.output->shape());
    if (!step.op->is_call()) continue;
    // Of a graph, only these are seen.
    for (const ArrayInfo* result : call.results) elements += count(result->shape());
    for (const Call& inner : call.body) {
      if (inner.step.out().empty() ||
          std::ranges::count(call.inputs, inner.output->storage, &ArrayInfo::storage) == 0)
        continue;
      elements += count(inner.output->shape());
    }
  }
  return elements;
}

}  // namespace

std::string_view name_of(Result result) {
  if (const std::optional<FindingKind> kind = result.failure()) return name_of(*kind);
  return result.passes() ? "passes" : "skipped";
}

std::optional<Result> result_named(std::string_view name) {
  for (const Result result : {Result::pass(), Result::skip()}) {
    if (name == name_of(result)) return result;
  }
  const auto* kind = std::ranges::find(finding_kind_names, name);
  if (kind == finding_kind_names.end()) return std::nullopt;
  return static_cast<FindingKind>(kind - finding_kind_names.begin());
}

std::string_view in_plain_words(Result result) {
  constexpr std::array<std::string_view, finding_kind_names.size()> words{"wrong result",
                                                                          "overwrites other data",
                                                                          "dirty padding",
                                                                          "memory error",
                                                                          "crash",
                                                                          "hang",
                                                                          "error",
                                                                          "memory error",
                                                                          "illegal instruction",
                                                                          "slightly out of range",
                                                                          "wrong write to an argument",
                                                                          "wrong aliasing"};
  const std::optional<FindingKind> kind = result.failure();
  return kind ? words[static_cast<std::size_t>(*kind)] : name_of(result);
}

std::string why_not_checked(const Program& program, const Outcome& outcome) {
  for (const StepRecord& record : outcome.records) {
    if (!record.skipped.empty()) return record.skipped;
    if (record.unchecked) return "a step read something not finite";
  }
  const std::vector<Step>& steps = program.steps;
  if (outcome.failure) {
    const auto rest = steps.begin() + std::min<std::ptrdiff_t>(outcome.failure->step + 1, std::ssize(steps));
    return std::any_of(rest, steps.end(),
                       [](const Step& step) { return step.op->computes() || step.op->is_call(); })
               ? "it ends at a failure before its last operator"
               : "";
  }
  if (outcome.left_out > 0 && outcome.left_out >= elements_computed(program))
    return "no element of its results has one right value";
  const auto runs_a_kernel = [](const Step& step) {
    return step.op->computes() || step.op->is_call() || step.op->form == Form::read ||
           step.op->form == Form::relayout;
  };
  return std::ranges::any_of(steps, runs_a_kernel) ? "" : "it has no operator";
}

Result result_of(const Program& program, const Outcome& outcome) {
  if (outcome.failure) return outcome.failure->kind;
  return why_not_checked(program, outcome).empty() ? Result::pass() : Result::skip();
}

}  // namespace layoutfuzz
