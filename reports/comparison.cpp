#include "reports/comparison.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "reports/terminal.hpp"

namespace layoutfuzz {
namespace {

bool fails(const std::string& result) { return result != "passes" && result != "skipped"; }

std::string listed(const Comparison& comparison, Verdict verdict, std::string_view heading) {
  std::string lines;
  int number = 0;
  for (const Change& change : comparison.changes) {
    if (change.verdict() != verdict) continue;
    ++number;
    lines += fmt::format("  {:>13} -> {:<13} {}\n", change.on_old, change.on_new, change.finding.signature);
  }
  return number == 0 && verdict > Verdict::still_there ? ""
                                                       : fmt::format("{}: {}\n{}", heading, number, lines);
}

Verdict verdict_of(const std::string& on_old, const std::string& on_new) {
  if (fails(on_new)) return fails(on_old) ? Verdict::still_there : Verdict::introduced;
  if (!fails(on_old)) return Verdict::undecided;
  return on_new == "passes" ? Verdict::fixed : Verdict::skipped;
}

std::string describe(const Upgrade& upgrade) {
  std::string text;
  for (const bool as_logged : {true, false}) {
    std::string lines;
    for (const auto& [problem, on_old, on_new] : upgrade.affected) {
      if (problem.change.empty() != as_logged) continue;
      lines += fmt::format("  {} -> {}:\n{}", on_old, on_new,
                           problem.fails() ? describe(problem)
                                           : fmt::format("  {}, {}\n    {}\n", problem.place(), problem.title,
                                                         problem.reason));
    }
    if (!lines.empty())
      text += fmt::format("\n{}:\n{}", as_logged ? "Your model as logged" : "One change away", lines);
  }
  return text + "\n" + upgrade.headline() + ".\n";
}

}  // namespace

Verdict Change::verdict() const { return verdict_of(on_old, on_new); }

std::string Upgrade::headline() const {
  const auto number = [&](Verdict verdict, bool as_logged) {
    return std::ranges::count_if(affected, [&](const Affected& one) {
      return verdict_of(one.on_old, one.on_new) == verdict && one.problem.change.empty() == as_logged;
    });
  };
  std::string text =
      fmt::format("Of your model's {}, the upgrade breaks {} and fixes {}", counted(problems, "problem"),
                  number(Verdict::introduced, true), number(Verdict::fixed, true));
  if (const Index both = number(Verdict::still_there, true); both > 0)
    text += fmt::format("; both releases fail {}", both);
  if (checked < problems) text += fmt::format("; {} could not be checked on both", problems - checked);
  if (const Index near = number(Verdict::introduced, false); near > 0)
    text += fmt::format(". One change away, it breaks {}", near);
  return text;
}

void Comparison::sort() {
  const auto key = [](const Change& change) {
    return std::pair<Verdict, std::string_view>(change.verdict(), change.finding.signature);
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const Change& a, const Change& b) { return key(a) < key(b); });
  changes.erase(std::unique(changes.begin(), changes.end(),
                            [&](const Change& a, const Change& b) { return key(a) == key(b); }),
                changes.end());
}

bool Comparison::has_new_bug() const {
  return std::any_of(changes.begin(), changes.end(),
                     [](const Change& change) { return change.verdict() == Verdict::introduced; });
}

std::string describe(const Comparison& comparison) {
  std::string text;
  for (const Change& change : comparison.changes) {
    if (change.verdict() == Verdict::introduced) text += describe(change.finding) + "\n";
  }
  text += fmt::format("from oneDNN {} ({} programs) to {} ({} programs), on {}\n", comparison.old_release,
                      comparison.old_programs, comparison.new_release, comparison.new_programs,
                      comparison.subject);
  text += listed(comparison, Verdict::introduced, "new");
  text += listed(comparison, Verdict::fixed, "fixed");
  text += listed(comparison, Verdict::still_there, "still there");
  text += listed(comparison, Verdict::skipped, "not fixed but skipped, since the new release refuses a step");
  text += listed(comparison, Verdict::undecided, "undecided, since they did not fail again");
  for (const std::string& name : comparison.not_tried)
    text += fmt::format("known bug {} needs an instruction set that this CPU lacks\n", name);
  return comparison.workload ? text + describe(*comparison.workload) : text;
}

}  // namespace layoutfuzz
