#include "triage/comparison.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace layoutfuzz {
namespace {

Effect effect_of(Result on_old, Result on_new) {
  if (on_new.fails()) return on_old.fails() ? Effect::still_there : Effect::introduced;
  if (!on_old.fails()) return Effect::undecided;
  return on_new.passes() ? Effect::fixed : Effect::skipped;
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

}  // namespace layoutfuzz
