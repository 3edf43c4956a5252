#include <fmt/format.h>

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
  for (const auto& [names, heading] :
       {std::pair{&upgrade.new_bugs,
                  "Known bugs that only the new release has, whether or not your model meets them"},
        {&upgrade.untried_bugs, "Known bugs of the new release that were never tried on the old one"}}) {
    if (!names->empty()) text += fmt::format("\n{}:\n  {}\n", heading, fmt::join(*names, "\n  "));
  }
  return text + "\n";
}

}  // namespace

std::string describe(const Comparison& comparison) {
  std::string text;
  for (const Change& change : comparison.changes) {
    if (change.effect() == Effect::introduced) text += describe(change.finding) + "\n";
  }
  text += fmt::format("from {} ({} programs) to {} ({} programs), on {}\n",
                      release_in_words(comparison.old_release), comparison.old_programs,
                      comparison.new_release, comparison.new_programs, comparison.subject);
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
