#pragma once

#include "reports/timeline.hpp"

namespace layoutfuzz {

/// What one run left in its output folder.
struct Run {
  fs::path folder;
  Summary summary;  ///< its findings are the folder's, and their commands name the files where they are now
  bool has_summary = false;  ///< if not, its subject and environment are those of a finding
  Timeline timeline;
};

/// The runs in and below these folders, each once. A run's folder has summary.json, campaign.json or
/// findings/. The findings replay with `program`. Throws `BadInput` for a folder with no run, and for a file
/// that cannot be read.
std::vector<Run> load_runs(const std::vector<fs::path>& folders, const std::string& program);

/// The shell command that replays a finding with that program, from any folder, once it is saved as `file`.
std::string replay_command(const fs::path& file, const std::string& program);

}  // namespace layoutfuzz
