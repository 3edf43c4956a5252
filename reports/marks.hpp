#pragma once

#include "reports/files.hpp"

namespace layoutfuzz {
// Small files that tell a report how to take an output folder. Writing throws `fs::filesystem_error`.

/// Says that the run in `out` cannot be relied on, and why. A run is marked from its start, so that no kind
/// of death can pass for an end.
void mark_unfinished(const fs::path& out,
                     const std::string& cause = "it was killed, failed, or is still running");
void mark_finished(const fs::path& out);

/// The cause, if the run is marked. Throws `BadInput`.
std::optional<std::string> why_unfinished(const fs::path& out);

/// Keeps the finding in `folder` out of reports, until it is saved again. It can still be replayed.
void supersede(const fs::path& folder);
void reinstate(const fs::path& folder);
bool is_superseded(const fs::path& folder);

/// Moves a damaged file of `out` into damaged/, under a name that nothing reads. Gives that name.
/// `has_copy` says that what it held is not lost.
fs::path set_aside(const fs::path& out, const fs::path& file, bool has_copy);

/// How many of the files that were set aside held a finding, or a failure that waited, and had no copy.
Index damaged_failures(const fs::path& out);

/// The entries of a folder, in order and without the hidden ones. None if it is not there.
std::vector<fs::path> entries_of(const fs::path& folder);

}  // namespace layoutfuzz
