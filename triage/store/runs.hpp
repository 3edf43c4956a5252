#pragma once

#include "triage/baseline.hpp"
#include "triage/store/shard.hpp"
#include "triage/store/timeline.hpp"

namespace layoutfuzz {

/// What one run left in its output folder.
struct Run {
  fs::path folder;
  Summary summary;  ///< its findings are the folder's, and their commands name the files where they are now
  bool has_summary = false;  ///< if not, its subject and environment are those of a finding
  Timeline timeline;
  std::string error;     ///< why it does not count as a run that ended well, if it does not
  Index waiting = 0;     ///< failures in pending/
  Index damaged = 0;     ///< findings and failures that were set aside
  Index superseded = 0;  ///< findings that are left out, since a later `check` did not meet them
  Shard shard;           ///< the only one, if its folder was all that was asked for
  std::string command;   ///< that made it, if that is known
  std::string failure;   ///< of a comparison, which has no other result: why it fails
};

/// The run in `folder` that ends with this summary, which need not have been saved.
Run run_of(const fs::path& folder, const std::string& command, Summary summary);

/// The runs in and below these folders, each once. A run's folder has summary.json, campaign.json,
/// findings/ or the mark of an unfinished run. The findings replay with `program`. Throws `BadInput` for a
/// folder with no run, and for a file that cannot be read.
std::vector<Run> load_runs(const std::vector<fs::path>& folders, const std::string& program);

/// Of those runs. One that has not ended counts as the run before it. Throws as `load_runs` does.
Baseline load_baseline(const fs::path& folder);

/// The shell command that replays a finding with that program, from any folder, once it is saved as `file`.
std::string replay_command(const fs::path& file, const std::string& program,
                           const ExecutionTarget& target = {});

}  // namespace layoutfuzz
