#pragma once

#include "triage/store/files.hpp"

namespace layoutfuzz {
// Small files that tell a report how to take an output folder. Writing throws `fs::filesystem_error`.

/// Says that the run in `out` cannot be relied on, and why. A run is marked from its start, so that no kind
/// of death can pass for an end.
void mark_unfinished(const fs::path& out,
                     const std::string& cause = "it was killed, failed, or is still running");
void mark_finished(const fs::path& out);

/// The cause, if the run is marked. Throws `BadInput`.
std::optional<std::string> why_unfinished(const fs::path& out);

/// Says why a run fails for what no finding shows, as a comparison does. Marking it unfinished undoes that.
void mark_failed(const fs::path& out, const std::string& cause);
std::optional<std::string> why_failed(const fs::path& out);

/// The command whose run has a folder, or nothing if none has.
std::string command_of(const fs::path& out);

/// Starts a run of `check`, `replay` or `audit`: marks the folder as that command's and as unfinished, and
/// puts the last run's summary and page out of sight.
void start_run(const fs::path& out, const std::string& command);

/// Removes the page of the last run, if it is a plain file.
void remove_page(const fs::path& out);

/// Where the last summary lies until the next run has ended.
fs::path earlier_summary(const fs::path& out);

/// Keeps other runs out of a folder, which it makes. A POSIX lock ends with its process, is not passed on to
/// children, and works over NFS.
class FolderLock {
 public:
  /// Throws `BadInput`, about another `rival`, if the folder is in use. Without one it waits.
  FolderLock(const fs::path& folder, const std::optional<std::string>& rival);
  FolderLock(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_ = -1;
};

/// Keeps the finding in `folder` out of reports, until it is saved again. It can still be replayed.
void supersede(const fs::path& folder);
void reinstate(const fs::path& folder);
bool is_superseded(const fs::path& folder);

/// Moves a damaged file of `out` into damaged/, under a name that nothing reads. Gives that name.
/// `has_copy` says that what it held is not lost.
fs::path set_aside(const fs::path& out, const fs::path& file, bool has_copy);

/// How many of the files that were set aside held a finding, or a failure that waited, and had no copy.
Index damaged_failures(const fs::path& out);

}  // namespace layoutfuzz
