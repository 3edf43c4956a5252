#pragma once

#include <filesystem>
#include <stdexcept>

#include "triage/summary.hpp"

namespace layoutfuzz {

namespace fs = std::filesystem;

/// Something that the user gave is wrong. The message names the file or the flag, and the cause.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file could be read, but is not what its name says. One of a newer format is not damaged.
class DamagedFile : public BadInput {
 public:
  using BadInput::BadInput;
};

/// Whether a write waits for the disk, so that it outlasts a power cut.
enum class Sync { no, yes };

/// Throws `BadInput` if the file cannot be read, or has more than `most_bytes`.
std::string read_file(const fs::path& file, std::size_t most_bytes);

/// Makes the folders on the way, and replaces the file in one step or not at all. A link, a pipe or a device
/// stays, and is written through. Throws `fs::filesystem_error`.
void write_file(const fs::path& file, std::string_view text, Sync sync = Sync::no);

/// Parses and validates. Throws `BadInput` as "source:line: cause".
Program checked_program(const std::string& source, std::string_view text, const Limits& limits = {});
Program load_program(const fs::path& file, const Limits& limits = {});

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

/// A new hidden folder, which goes with all that is in it. Throws `fs::filesystem_error`.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace layoutfuzz
