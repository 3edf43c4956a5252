#include "triage/blame.hpp"

#include <algorithm>
#include <set>

namespace layoutfuzz {
namespace {

// A reduced program runs far fewer.
constexpr int most_tried = 50;

}  // namespace

std::optional<Blame> blame(const Setup& setup, const SubjectType& bare, const Program& program, Guard guard,
                           const TriageOptions& options) {
  const std::vector<std::string> ran = Worker(setup).trace(program, guard);
  if (ran.empty()) return std::nullopt;
  Setup alone = setup;
  alone.subject = &bare;
  alone.fault.clear();
  FindingStore unused({});
  KnownBugs none({}, alone);
  Session session(alone, unused, none, options);
  Blame found;
  std::set<std::string> seen;
  for (auto text = ran.rbegin(); text != ran.rend(); ++text) {
    if (text->empty() || found.passed == most_tried) {
      ++found.untried;
      continue;
    }
    if (!seen.insert(*text).second) continue;
    const Program primitive = parse(*text);
    const Outcome outcome = session.worker().run_both_ends(primitive, State::fresh).first;
    if (const std::optional<Confirmed> confirmed =
            outcome.failure ? session.reduce(primitive) : std::nullopt) {
      const Failing& failing = confirmed->failing;
      return Blame{found.passed, found.untried, print(failing.program),
                   std::string(name_of(failing.failure.kind)), failing.failure.kernel};
    }
    const auto is_skipped = [](const StepRecord& record) { return !record.skipped.empty(); };
    ++(std::any_of(outcome.records.begin(), outcome.records.end(), is_skipped) ? found.untried
                                                                               : found.passed);
  }
  return found;
}

}  // namespace layoutfuzz
