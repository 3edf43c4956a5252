#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {

namespace fs = std::filesystem;

/// Something that the user gave is wrong. The message names the file or the flag, and the cause.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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

/// Has `fill` make a folder under another name, so that it appears whole or not at all. False if another
/// process was first.
bool write_folder(const fs::path& folder, const std::function<void(const fs::path&)>& fill);

/// The entries of a folder, in order and without the hidden ones. None if it is not there.
std::vector<fs::path> entries_of(const fs::path& folder);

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
