// What can be done with a user's own programs, logs and findings. Each throws `BadInput`.
#pragma once

#include "audit/import/inventory.hpp"
#include "audit/record/command.hpp"
#include "reports/issue.hpp"
#include "triage/choices.hpp"
#include "triage/verdict.hpp"

namespace layoutfuzz::audit {

/// Set, this variable says that the linked oneDNN was chosen, so that an audit does not fetch a log's.
inline constexpr const char* keep_onednn_variable = "LAYOUTFUZZ_KEEP_ONEDNN";

/// A race may spare one run, so a program passes on a release, or with a remedy, only after this many.
inline constexpr int runs_for_a_pass = 3;

/// The problems of logs, batch files, programs and folders. `driver` is benchdnn's, or empty.
imports::Inventory inventory_of(const Choices& choices, const std::vector<std::string>& paths,
                                const std::string& driver);

/// Checks the problems, and then for `seconds` their neighbours, which `seed` draws.
Summary check_workload(const Choices& choices, const imports::Inventory& inventory, double seconds,
                       std::uint64_t seed, FindingStore& store);

struct Suite {
  Index problems = 0;
  std::set<std::string> files;
  std::vector<std::string> refusals;  ///< a line for each problem that has no program
};

/// Writes a program for each problem into `folder`.
Suite write_suite(const Choices& choices, const imports::Inventory& inventory, const fs::path& folder);

Summary replay(const Choices& choices, const std::vector<std::pair<fs::path, Case>>& cases,
               const KnownList& bugs, FindingStore& store);

/// What becomes of a program or a saved finding on bare oneDNN, on each library as `--library` names one. A
/// trial's `change` is the release, with the library's name if that says more.
std::vector<Trial> try_libraries(Choices choices, const fs::path& file,
                                 const std::vector<std::string>& libraries);

/// Of a case that fails on the bare subject, which is also tried on those libraries. It sends nothing
/// anywhere.
Issue issue_of(const Choices& choices, Case given, const std::vector<std::string>& libraries);

struct ComparisonPlan {
  Choices choices;
  std::vector<std::string> builds;    ///< the old and the new, each a library or a build of this program
  std::vector<std::string> workload;  ///< the paths to audit, or none to fuzz
  std::vector<std::string> command;   ///< or one to audit, on two interpreters
  std::vector<std::string> operators;
  std::optional<std::uint64_t> seed;
  std::optional<double> seconds;
  fs::path out;
  Baseline baseline;

  bool fuzzes() const { return workload.empty() && command.empty(); }
};

/// Finds out whether an upgrade is safe, and writes comparison.json and comparison.html.
std::pair<Comparison, Verdict> compare_builds(const ComparisonPlan& plan);

}  // namespace layoutfuzz::audit
