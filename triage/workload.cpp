#include "triage/workload.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

namespace layoutfuzz {
namespace {

// ", on oneDNN 3.13.4, though the log is of 3.12.1"
std::string releases_of(const Workload& workload) {
  std::set<std::string> ran, others;
  for (const Audited& one : workload.problems) {
    if (one.release.empty()) continue;
    ran.insert(one.release);
    if (!one.logged_release.empty() && one.logged_release != one.release) others.insert(one.logged_release);
  }
  return (ran.empty() ? "" : fmt::format(", on oneDNN {}", fmt::join(ran, " and "))) +
         (others.empty() ? "" : fmt::format(", though the log is of {}", fmt::join(others, " and ")));
}

}  // namespace

std::string Audited::place() const { return line > 0 ? fmt::format("{}:{}", file, line) : file; }

Index Workload::checked() const { return std::ranges::count_if(problems, &Audited::is_checked); }

Index Workload::failed() const { return std::ranges::count_if(problems, &Audited::fails); }

void Workload::add(const Workload& other) {
  problems.insert(problems.end(), other.problems.begin(), other.problems.end());
  neighbours.insert(neighbours.end(), other.neighbours.begin(), other.neighbours.end());
  notes.insert(notes.end(), other.notes.begin(), other.notes.end());
  neighbours_checked += other.neighbours_checked;
  neighbours_skipped += other.neighbours_skipped;
  neighbours_failed += other.neighbours_failed;
}

std::string headline_of(const Workload& workload) {
  const Index all = std::ssize(workload.problems), checked = workload.checked(), failed = workload.failed();
  const Index ran = std::ranges::count(workload.problems, false,
                                       [](const Audited& one) { return one.result.is_skipped(); });
  const std::string releases = releases_of(workload);
  if (ran == 0)
    return fmt::format("Nothing was checked, of your model's {}{}. This is no pass", counted(all, "problem"),
                       releases);
  const bool fails_nearby = !workload.neighbours.empty();
  std::string verdict = "Your model passes as logged";
  if (failed > 0) {
    verdict = fmt::format("Your model fails as logged, in {}{}", counted(failed, "problem"),
                          fails_nearby ? ", and one change away" : "");
  } else if (fails_nearby) {
    verdict = checked < all ? "Your model fails one change away" : verdict + ", but fails one change away";
  } else if (checked < all) {
    verdict = "Nothing wrong was found, but not all of your model was checked";
  }
  return fmt::format(
      "{} ({} of {} checked{}){}", verdict, checked, counted(all, "problem"),
      ran > checked ? fmt::format(", and {} more on another kernel or release", ran - checked) : "",
      releases);
}

}  // namespace layoutfuzz
