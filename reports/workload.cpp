#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/lines.hpp>

#include "reports/terminal.hpp"

namespace layoutfuzz {
namespace {

// The JSON and the page have them all.
constexpr std::size_t most_places = 6;
constexpr std::size_t most_in_full = 3;

using Groups = std::map<std::string, std::vector<const Audited*>>;

// "model.log:8, 9, 12 and 4 more"
std::string places_of(std::vector<const Audited*> group, std::size_t most) {
  // One line of a program may make many calls.
  std::set<std::string> seen;
  std::erase_if(group, [&](const Audited* one) { return !seen.insert(one->place()).second; });
  std::string text;
  for (std::size_t i = 0; i < std::min(group.size(), most); ++i) {
    const bool is_same_file = i > 0 && group[i]->file == group[i - 1]->file;
    text += (i > 0 ? ", " : "") + (is_same_file ? std::to_string(group[i]->line) : group[i]->place());
  }
  return group.size() > most ? fmt::format("{} and {} more", text, group.size() - most) : text;
}

std::string listed(const char* heading, const Groups& groups, std::size_t most) {
  std::string text = groups.empty() ? "" : fmt::format("\n{}\n", heading);
  for (const auto& [what, group] : groups)
    text += fmt::format("  {}\n    {}: {}\n", what, counted(std::ssize(group), "problem"),
                        places_of(group, most));
  return text;
}

// The first few in full, and after those the first of each bug.
std::string failures(const std::vector<Audited>& all, const std::vector<Finding>& findings) {
  std::string text, others;
  std::set<std::string> signatures;
  std::size_t shown = 0;
  for (const Audited& one : all) {
    if (!one.fails()) continue;
    const bool is_first = signatures.insert(one.signature).second;
    if (++shown > most_in_full && !is_first) {
      others += fmt::format("  {}{}: {} in {}, as above ({})\n", one.place(),
                            one.change.empty() ? "" : ", with " + one.change, in_plain_words(one.result),
                            one.title, one.known_as.empty() ? one.signature : one.known_as);
      continue;
    }
    text += describe(one);
    if (is_first && !one.script.empty()) text += "    this script shows it:\n";
    for (const std::string_view line : lines_of(is_first ? one.script : std::string_view()))
      text += fmt::format("      {}\n", line);
    const auto finding = std::ranges::find(findings, one.signature, &Finding::signature);
    if (is_first && finding != findings.end() && !finding->replay.empty())
      text += "    reduced: " + finding->replay + "\n" + how_to_report(*finding, "    ");
  }
  return text + others;
}

}  // namespace

std::string describe(const Audited& failure) {
  std::string text =
      fmt::format("  {}, {}{}\n    {} in {}{}, on {}{}\n", failure.place(),
                  failure.runs > 0     ? "run " + counted(failure.runs, "time")
                  : failure.op.empty() ? "created but never run"
                                       : "in a compiled region, as eager mode runs it",
                  failure.change.empty() ? "" : ", with " + failure.change, in_plain_words(failure.result),
                  failure.title, failure.kernel.empty() ? "" : ", kernel " + failure.kernel,
                  failure.isa.empty() ? "" : failure.isa + " and ", counted(failure.threads, "thread"));
  for (const std::string* sentence : {&failure.symptom, &failure.whose}) {
    if (!sentence->empty()) text += "    " + *sentence + "\n";
  }
  if (failure.known_as.empty()) {
    text += "    no known bug explains it: " + failure.signature + "\n";
  } else {
    text +=
        fmt::format("    the known bug {}{}{}\n      {}\n", failure.known_as,
                    failure.releases.empty() ? "" : ", of ", fmt::join(failure.releases, ", "), failure.bug);
  }
  std::vector<std::string> avoiding, others;
  for (const Trial& trial : failure.trials)
    (trial.result.passes() ? avoiding : others).push_back(trial.change);
  for (const std::string& change : avoiding)
    text += (failure.op.empty() ? "    it passes with " : "    a way around, tested: ") + change + "\n";
  if (avoiding.empty() && !others.empty())
    text += fmt::format("    no change that was tried avoids it: {}\n", fmt::join(others, "; "));
  return text;
}

std::string describe(const Workload& workload, const std::vector<Finding>& findings) {
  Groups differences, kernels, unchecked;
  for (const Audited& one : workload.problems) {
    if (!one.is_checked()) {
      unchecked[(one.op.empty() ? "" : one.op + ": ") + one.reason +
                (one.in_baseline ? " (as in the baseline)" : "")]
          .push_back(&one);
      continue;
    }
    for (const std::string& note : one.notes) differences[note].push_back(&one);
    if (!one.logged_kernel.empty() && one.kernel != one.logged_kernel)
      kernels[fmt::format("{} in place of {}", one.kernel.empty() ? "none" : one.kernel, one.logged_kernel)]
          .push_back(&one);
  }
  const char* as_it_is = workload.is_recorded ? "as it ran" : "as logged";
  std::string text =
      listed(workload.is_recorded ? "Checked otherwise than it ran:" : "Checked otherwise than logged:",
             differences, most_places) +
      listed("Another kernel ran than the logged one:", kernels, most_places) +
      listed("Not checked:", unchecked, workload.problems.size());
  for (const std::string& note : workload.notes) text += "note: " + note + "\n";
  text += fmt::format("\nYour model {}: {}, {} checked, {} failed\n{}", as_it_is,
                      counted(std::ssize(workload.problems), "problem"), workload.checked(),
                      workload.failed(), failures(workload.problems, findings));
  if (workload.neighbours_checked + workload.neighbours_skipped > 0) {
    text += fmt::format("\nOne change away: {} checked, {} failed, and {} more skipped\n{}",
                        counted(workload.neighbours_checked, "neighbour"), workload.neighbours_failed,
                        workload.neighbours_skipped, failures(workload.neighbours, findings));
  }
  return text + "\n";
}

}  // namespace layoutfuzz
