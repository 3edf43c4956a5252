#include "triage/comparison.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "reports/terminal.hpp"

namespace layoutfuzz {
namespace {

std::string listed(const Comparison& comparison, Effect effect, std::string_view heading) {
  std::string lines;
  int number = 0;
  for (const Change& change : comparison.changes) {
    if (change.effect() != effect) continue;
    ++number;
    lines += fmt::format("  {:>13} -> {:<13} {}\n", name_of(change.on_old), name_of(change.on_new),
                         change.finding.signature);
  }
  return number == 0 && effect > Effect::still_there ? "" : fmt::format("{}: {}\n{}", heading, number, lines);
}

Effect effect_of(Result on_old, Result on_new) {
  if (on_new.fails()) return on_old.fails() ? Effect::still_there : Effect::introduced;
  if (!on_old.fails()) return Effect::undecided;
  return on_new.passes() ? Effect::fixed : Effect::skipped;
}

std::string describe(const Upgrade& upgrade) {
  std::string text;
  for (const bool as_logged : {true, false}) {
    std::string lines;
    for (const auto& [problem, on_old, on_new] : upgrade.affected) {
      if (problem.change.empty() != as_logged) continue;
      lines += fmt::format("  {} -> {}:\n{}", name_of(on_old), name_of(on_new),
                           problem.fails() ? describe(problem)
                                           : fmt::format("  {}, {}\n    {}\n", problem.place(), problem.title,
                                                         problem.reason));
    }
    if (!lines.empty())
      text += fmt::format("\n{}:\n{}", as_logged ? "Your model as logged" : "One change away", lines);
  }
  return text + "\n";
}

}  // namespace

Effect Change::effect() const { return effect_of(on_old, on_new); }

bool Affected::is_broken() const {
  return effect_of(on_old, on_new) == Effect::introduced ||
         (problem.change.empty() && !on_old.is_skipped() && on_new.is_skipped());
}

std::string Upgrade::headline() const {
  const auto number = [&](Effect effect, bool as_logged) {
    return std::ranges::count_if(affected, [&](const Affected& one) {
      return (one.is_broken() ? Effect::introduced : effect_of(one.on_old, one.on_new)) == effect &&
             one.problem.change.empty() == as_logged;
    });
  };
  std::string text =
      fmt::format("Of your model's {}, the upgrade breaks {} and fixes {}", counted(problems, "problem"),
                  number(Effect::introduced, true), number(Effect::fixed, true));
  if (const Index both = number(Effect::still_there, true); both > 0)
    text += fmt::format("; both releases fail {}", both);
  if (checked < problems) text += fmt::format("; {} could not be checked on both", problems - checked);
  if (const Index near = number(Effect::introduced, false); near > 0)
    text += fmt::format(". One change away, it breaks {}", near);
  return text;
}

void Comparison::sort() {
  const auto key = [](const Change& change) {
    return std::pair<Effect, std::string_view>(change.effect(), change.finding.signature);
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const Change& a, const Change& b) { return key(a) < key(b); });
  changes.erase(std::unique(changes.begin(), changes.end(),
                            [&](const Change& a, const Change& b) { return key(a) == key(b); }),
                changes.end());
}

std::string describe(const Comparison& comparison) {
  std::string text;
  for (const Change& change : comparison.changes) {
    if (change.effect() == Effect::introduced) text += describe(change.finding) + "\n";
  }
  text += fmt::format("from oneDNN {} ({} programs) to {} ({} programs), on {}\n", comparison.old_release,
                      comparison.old_programs, comparison.new_release, comparison.new_programs,
                      comparison.subject);
  text += listed(comparison, Effect::introduced, "new");
  text += listed(comparison, Effect::fixed, "fixed");
  text += listed(comparison, Effect::still_there, "still there");
  text += listed(comparison, Effect::skipped, "not fixed but skipped, since the new release refuses a step");
  text += listed(comparison, Effect::undecided, "undecided, since they did not fail again");
  for (const std::string& name : comparison.not_tried)
    text += fmt::format("known bug {} needs an instruction set that this CPU lacks\n", name);
  return comparison.workload ? text + describe(*comparison.workload) : text;
}

}  // namespace layoutfuzz
