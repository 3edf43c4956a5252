#include "triage/workload.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <layoutfuzz/harness/lines.hpp>

namespace layoutfuzz {
namespace {

// ", on oneDNN 3.13.4, though the log is of 3.12.1"
std::string releases_of(const Workload& workload) {
  std::set<std::string> ran, others, frameworks;
  for (const Audited& one : workload.problems) {
    if (one.release.empty()) continue;
    if (release_in_words(one.release) == one.release) {
      frameworks.insert(one.release);
      continue;
    }
    ran.insert(one.release);
    if (!one.logged_release.empty() && one.logged_release != one.release) others.insert(one.logged_release);
  }
  std::vector<std::string> all(frameworks.begin(), frameworks.end());
  if (!ran.empty()) all.push_back(fmt::format("oneDNN {}", fmt::join(ran, " and ")));
  return (all.empty() ? "" : fmt::format(", on {}", fmt::join(all, " and "))) +
         (others.empty() ? "" : fmt::format(", though the log is of {}", fmt::join(others, " and ")));
}

// It is rounded down, so that only all is 100%.
std::string percent(double part, double whole) {
  return part >= whole ? "100%"
                       : fmt::format("{:.1f}%", std::min(std::floor(1000 * part / whole), 999.0) / 10);
}

}  // namespace

std::string Audited::place() const { return line > 0 ? fmt::format("{}:{}", file, line) : file; }

Index Workload::checked() const { return std::ranges::count_if(problems, &Audited::is_checked); }

Index Workload::failed() const { return std::ranges::count_if(problems, &Audited::fails); }

void Workload::add(const Workload& other) {
  problems.insert(problems.end(), other.problems.begin(), other.problems.end());
  neighbours.insert(neighbours.end(), other.neighbours.begin(), other.neighbours.end());
  notes.insert(notes.end(), other.notes.begin(), other.notes.end());
  doubts.insert(doubts.end(), other.doubts.begin(), other.doubts.end());
  is_recorded = is_recorded || other.is_recorded;
  neighbours_checked += other.neighbours_checked;
  neighbours_skipped += other.neighbours_skipped;
  neighbours_failed += other.neighbours_failed;
}

Shares shares_of(const Workload& workload) {
  Shares shares;
  std::map<std::string, Shares::Part> unchecked;
  for (const Audited& one : workload.problems) {
    if (one.calls == 0) continue;
    for (Shares::Part* part : {&shares.all, one.is_checked() ? &shares.checked : &unchecked[one.op]}) {
      part->op = one.op;
      part->calls += one.calls;
      part->multiply_adds += one.multiply_adds;
      part->has_unknown_work = part->has_unknown_work || one.multiply_adds == 0;
    }
  }
  for (const auto& [op, part] : unchecked) shares.unchecked.push_back(part);
  std::ranges::stable_sort(shares.unchecked, std::greater(), [](const Shares::Part& part) {
    return std::pair(part.has_unknown_work, part.multiply_adds);
  });
  return shares;
}

std::vector<std::string> describe(const Shares& shares) {
  const Shares::Part& all = shares.all;
  if (all.calls == 0) return {};
  std::vector<std::string> sentences{
      fmt::format("Checked: {} of PyTorch's {}",
                  percent(static_cast<double>(shares.checked.calls), static_cast<double>(all.calls)),
                  counted(all.calls, "call"))};
  if (all.multiply_adds > 0) {
    sentences[0] +=
        fmt::format(", and {} of {} multiply-adds", percent(shares.checked.multiply_adds, all.multiply_adds),
                    all.has_unknown_work ? "the known" : "their");
  }
  sentences[0] += ".";
  std::vector<std::string> operators;
  for (const Shares::Part& part : shares.unchecked) {
    const double share = part.multiply_adds / all.multiply_adds;
    operators.push_back(fmt::format("{} ({}, {})", part.op, counted(part.calls, "call"),
                                    part.has_unknown_work ? "of unknown multiply-adds"
                                    : share < 0.001
                                        ? "under 0.1% of the multiply-adds"
                                        : fmt::format("{:.1f}% of the multiply-adds", 100 * share)));
  }
  if (!operators.empty())
    sentences.push_back(fmt::format("Not checked, heaviest first: {}.", fmt::join(operators, ", ")));
  return sentences;
}

std::string headline_of(const Workload& workload) {
  const Index all = std::ssize(workload.problems), checked = workload.checked(), failed = workload.failed();
  const Index ran = std::ranges::count(workload.problems, false,
                                       [](const Audited& one) { return one.result.is_skipped(); });
  const std::string releases = releases_of(workload);
  if (ran == 0)
    return all == 0 ? "Nothing was checked. This is no pass"
                    : fmt::format("Nothing was checked, of your model's {}{}. This is no pass",
                                  counted(all, "problem"), releases);
  const bool fails_nearby = !workload.neighbours.empty();
  const std::string as_it_is = workload.is_recorded ? "as it ran" : "as logged";
  const bool has_only_a_log = std::ranges::all_of(workload.problems, &std::string::empty, &Audited::op);
  std::string verdict = workload.is_recorded && has_only_a_log ? "What your model asks of oneDNN passes"
                                                               : "Your model passes " + as_it_is;
  if (failed > 0) {
    verdict = fmt::format("Your model fails {}, in {}{}", as_it_is, counted(failed, "problem"),
                          fails_nearby ? ", and one change away" : "");
  } else if (fails_nearby) {
    verdict = checked < all ? "Your model fails one change away" : verdict + ", but fails one change away";
  } else if (checked < all || !workload.doubts.empty()) {
    verdict = "Nothing wrong was found, but not all of your model was checked";
  }
  return fmt::format("{} ({} of {} checked{}){}", verdict, checked, counted(all, "problem"),
                     ran > checked
                         ? fmt::format(", and {} more {}", ran - checked,
                                       has_only_a_log ? "on another kernel or release" : "with stand-ins")
                         : "",
                     releases);
}

}  // namespace layoutfuzz
