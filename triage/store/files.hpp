#pragma once

#include <filesystem>
#include <stdexcept>

#include "harness/support/files.hpp"
#include "triage/summary.hpp"

namespace layoutfuzz {

/// A file could be read, but is not what its name says. One of a newer format is not damaged.
class DamagedFile : public BadInput {
 public:
  using BadInput::BadInput;
};

/// These throw `BadInput`, or the `DamagedFile` that is one.
Finding load_finding(const fs::path& file);
Summary load_summary(const fs::path& file);

/// Whether a file is taken for a finding, and not for a program.
bool names_a_finding(const fs::path& file);

/// Where a finding lies in the output folder `out`.
fs::path finding_folder(const fs::path& out, const Finding& finding);

/// Writes finding.json, and program.lf with a `# needs:` line. A new folder appears whole or not at all.
void save_finding(const fs::path& out, const Finding& finding);

/// The programs and findings that a path names: itself, or all below it, in order. A finding's folder
/// counts as its finding.json. A folder with neither, such as a campaign's pending/, counts as its own JSON
/// files. Throws `BadInput` if there is none.
std::vector<fs::path> inputs_under(const fs::path& path);

/// The same, but it throws `BadInput` if there are several.
fs::path only_input_under(const fs::path& path);

}  // namespace layoutfuzz
