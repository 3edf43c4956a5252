#include "triage/store/runs.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "triage/store/json_file.hpp"
#include "triage/store/marks.hpp"
#include "triage/store/merge.hpp"

namespace layoutfuzz {
namespace {

// In order. Names that start with a dot are temporaries.
std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && !entry.path().filename().string().starts_with('.'))
      found.push_back(entry.path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

bool is_run(const fs::path& folder) {
  return fs::exists(folder / "summary.json") || fs::exists(folder / "campaign.json") ||
         fs::is_directory(folder / "findings") || why_unfinished(folder) || why_failed(folder);
}

// `visited` ends a cycle of links.
void find_runs(const fs::path& folder, std::set<fs::path>& visited, std::vector<fs::path>& runs) {
  if (!visited.insert(fs::canonical(folder)).second) return;
  if (is_run(folder)) runs.push_back(folder);
  for (const fs::path& inner : folders_in(folder)) {
    if (inner.filename() != "findings" || is_run(inner)) find_runs(inner, visited, runs);
  }
}

std::vector<Finding> load_findings(const fs::path& folder, const std::string& program) {
  std::vector<Finding> findings;
  for (const fs::path& inner : folders_in(folder)) {
    const fs::path file = inner / "finding.json";
    if (!fs::exists(file) || is_superseded(inner)) continue;
    findings.push_back(load_finding(file));
    findings.back().replay = replay_command(file, program, findings.back().environment.target);
  }
  return findings;
}

// An audit and a replay say of each problem why it did not run.
std::string idleness_of(const Run& run) {
  const Summary& summary = run.summary;
  const bool is_idle = summary.findings.empty() && !summary.workload && run.command != "replay" &&
                       summary.replayed.empty() && !summary.tally.checked_an_operator();
  return is_idle ? "checked nothing: no operator ran" : "";
}

std::string error_of(const Run& run) {
  if (const std::optional<std::string> cause = why_unfinished(run.folder))
    return cause->empty() ? "did not finish" : "did not finish: " + *cause;
  if (!run.failure.empty()) return "";
  return run.has_summary ? idleness_of(run) : "did not finish: it left no summary";
}

void add_leftovers(Run& run) {
  run.timeline = load_timeline(run.folder);
  run.waiting = std::ranges::count(entries_of(run.folder / "pending"), ".json", &fs::path::extension);
  run.damaged = damaged_failures(run.folder);
}

// A report needs nothing else of that file, so it does without one that it cannot read.
Shard shard_in(const fs::path& folder) try {
  Shard shard;
  read_json(folder / "campaign.json", 1 << 20, "campaign's file",
            [&](const Json& json) { shard = shard_of(json.at("shard")).value_or(Shard()); });
  return shard;
} catch (const BadInput&) {
  return {};
}

Run load_run(const fs::path& folder, const std::string& program) {
  Run run{.folder = folder, .has_summary = fs::exists(folder / "summary.json")};
  Summary& summary = run.summary;
  if (run.has_summary) summary = load_summary(folder / "summary.json");
  // A run that was killed has findings that its summary lacks.
  if (fs::is_directory(folder / "findings")) summary.findings = load_findings(folder / "findings", program);
  if (!run.has_summary && !summary.findings.empty()) {
    summary.subject = summary.findings[0].subject;
    summary.fault = summary.findings[0].fault;
    summary.environment = summary.findings[0].environment;
  }
  run.command = summary.workload ? "audit" : command_of(folder);
  run.failure = why_failed(folder).value_or("");
  run.error = error_of(run);
  add_leftovers(run);
  run.superseded = std::ranges::count_if(entries_of(folder / "findings"), is_superseded);
  return run;
}

}  // namespace

Run run_of(const fs::path& folder, const std::string& command, Summary summary) {
  Run run{.folder = folder, .summary = std::move(summary), .has_summary = true, .command = command};
  run.error = idleness_of(run);
  if (command == "fuzz") add_leftovers(run);
  return run;
}

std::vector<Run> load_runs(const std::vector<fs::path>& folders, const std::string& program) try {
  std::vector<Run> runs;
  std::set<fs::path> loaded;
  for (const fs::path& folder : folders) {
    std::set<fs::path> visited;
    std::vector<fs::path> found;
    find_runs(folder, visited, found);
    if (found.empty())
      throw BadInput(folder.string() +
                     ": no run is in or below this folder; name one that was given as --out");
    for (const fs::path& one : found) {
      if (!loaded.insert(fs::canonical(one)).second) continue;
      runs.push_back(load_run(one, program));
      if (folders.size() > 1 || one != folder) runs.back().shard = shard_in(one);
    }
  }
  return runs;
} catch (const fs::filesystem_error& error) {
  throw BadInput(fmt::format("{}: {}", error.path1().string(), error.code().message()));
}

Baseline load_baseline(const fs::path& folder) {
  std::vector<Run> runs = load_runs({folder}, "");
  for (Run& run : runs) {
    if (!run.has_summary && fs::exists(earlier_summary(run.folder)))
      run.summary = load_summary(earlier_summary(run.folder));
  }
  return Baseline(merge(std::move(runs)).summary);
}

std::string replay_command(const fs::path& file, const std::string& program, const ExecutionTarget& target) {
  std::string command =
      shell_quoted(program) + " replay " + shell_quoted(fs::weakly_canonical(fs::absolute(file)).string());
  for (const std::string& word : target.flags()) command += " " + shell_quoted(word);
  return command;
}

}  // namespace layoutfuzz
