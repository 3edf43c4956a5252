#pragma once

#include "triage/store/marks.hpp"

namespace layoutfuzz {

/// The output folder of `check`, `replay` or `audit`. A folder belongs to the command that first wrote there,
/// and any other gets a folder of its own name inside it. Writing throws `fs::filesystem_error`.
class OutputFolder {
 public:
  OutputFolder(fs::path out, std::string command);

  const fs::path& path() const { return path_; }
  bool is_taken() const { return lock_.has_value(); }

  /// Locks it and starts the run. If another run has it, this waits or else throws `BadInput`.
  void take(bool waits = false);

  /// Gives the finding its replay command. It waits for the folder, so that no finding is lost.
  void save(Finding& finding);

  /// Marks the findings of earlier runs that this one did not meet, so that a report on the folder agrees
  /// with it.
  void supersede_others(const Summary& summary) const;

 private:
  fs::path place() const;

  fs::path out_;
  std::string command_;
  fs::path path_ = place();
  std::optional<FolderLock> lock_;
  std::vector<fs::path> earlier_;
};

}  // namespace layoutfuzz
