#include "fuzz/search/selection.hpp"

#include <algorithm>

#include <fnmatch.h>

#include <layoutfuzz/harness/probe.hpp>

#include "fuzz/search/traits.hpp"

namespace layoutfuzz {
namespace {

// Whether all steps reach such a kernel. Now and then one may miss it, or no operand could have a past that
// takes a copy.
bool is_aimed_well(const std::vector<Forecast>& steps, std::uint64_t index, const std::string& pattern) {
  constexpr std::uint64_t lenient_period = 16;
  const auto hits = std::ranges::count_if(steps, [&](const Forecast& step) {
    return step.is_judged && fnmatch(pattern.c_str(), step.kernel.c_str(), 0) == 0;
  });
  return hits > 0 && std::ssize(steps) - hits <= (index % lenient_period == 0 ? 1 : 0);
}

}  // namespace

bool Selection::takes(const Program& program, std::uint64_t index) {
  taken_ = {};
  auto* forecasts = dynamic_cast<Forecasts*>(&subject_);
  const bool is_aimed = !source_.kernel.empty();
  if (forecasts == nullptr || (!is_aimed && !source_.is_sifted(index))) return true;
  start_ = std::chrono::steady_clock::now();
  std::vector<Forecast> steps;
  try {
    const Deadline deadline(timeout_);
    steps = forecasts->forecast(program, is_aimed ? Patterns::compiled : Patterns::unnamed);
  } catch (const std::runtime_error&) {
    return true;  // the library has failed already, and the run says how
  }
  if (is_aimed) return is_aimed_well(steps, index, source_.kernel);
  taken_ = candidate_of(program, steps);
  genes_ = source_.genes_of(index);
  Random random(index);
  return experience_.filter.takes(taken_, random);
}

void Selection::survey(Program program, Journal& journal) const try {
  auto* forecasts = dynamic_cast<Forecasts*>(&subject_);
  if (forecasts == nullptr) return;
  const auto last = std::find_if(program.steps.rbegin(), program.steps.rend(),
                                 [](const Step& step) { return step.op->key("implementation") != nullptr; });
  if (last == program.steps.rend()) return;
  program.steps.erase(last.base(), program.steps.end());
  Step& step = program.steps.back();
  const Deadline deadline(timeout_);
  for (const auto& place : std::span(step.op->key("implementation")->choices).subspan(1)) {
    step.set_word("implementation", place);
    const std::string kernel = forecasts->forecast(program, Patterns::unnamed).back().kernel;
    if (kernel.empty() || kernel == unnamed_pattern) return;
    journal.add_runner_up(*step.op, kernel);
  }
} catch (const std::runtime_error&) {
  return;  // a kernel that the program does not ask for is no finding of the program's
}

void Selection::passed() {
  if (taken_.feature_hashes.empty()) return;
  if (genes_) experience_.ancestors.note(taken_, *genes_, experience_.filter);
  experience_.filter.passed(taken_,
                            std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
}

}  // namespace layoutfuzz
