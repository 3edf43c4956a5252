#include "triage/store/output_folder.hpp"

#include <fmt/core.h>

#include "triage/store/runs.hpp"

namespace layoutfuzz {

OutputFolder::OutputFolder(fs::path out, std::string command)
    : out_(std::move(out)), command_(std::move(command)) {}

fs::path OutputFolder::place() const {
  const std::string owner = command_of(out_);
  return owner.empty() || owner == command_ ? out_ : out_ / command_;
}

void OutputFolder::take(bool waits) try {
  if (lock_) return;
  path_ = place();
  lock_.emplace(path_, waits ? std::nullopt : std::optional<std::string>("command"));
  start_run(path_, command_);
  earlier_ = entries_of(path_ / "findings");
} catch (const fs::filesystem_error&) {
  lock_.reset();
  throw;
}

void OutputFolder::save(Finding& finding) {
  take(true);
  finding.replay = replay_command(finding_folder(path_, finding) / "finding.json", program_name(),
                                  finding.environment.target);
  save_finding(path_, finding);
}

void OutputFolder::supersede_others(const Summary& summary) const {
  std::set<fs::path> met;
  for (const Finding& finding : summary.findings) met.insert(finding_folder(path_, finding));
  Index others = 0;
  for (const fs::path& folder : earlier_) {
    if (met.contains(folder) || !fs::exists(folder / "finding.json")) continue;
    supersede(folder);
    ++others;
  }
  if (others > 0)
    fmt::print(stderr,
               "note: {} keeps {} of earlier runs, which this one did not meet and `report` leaves out\n",
               (path_ / "findings").string(), counted(others, "finding"));
}

}  // namespace layoutfuzz
