#pragma once

#include <exception>

#include "cli/command.hpp"
#include "triage/store/output_folder.hpp"

namespace layoutfuzz::cli {

/// Shows and saves a run of `check`, `replay` or `audit`. What cannot be saved is still printed, and the
/// error waits for the end of the run.
class Output {
 public:
  /// The run takes the folder at once if `--out` names it, or if it has an earlier audit that this one
  /// replaces, and otherwise at its first finding. Throws `BadInput` if another run has it.
  Output(const OutputFlags& flags, std::span<const SubjectType> subjects, std::string command);
  Output(const Output&) = delete;

  /// Takes the folder now. Throws `fs::filesystem_error` if it cannot be written.
  void require_folder() { folder_.take(); }

  /// Saves and shows each finding as it comes.
  FindingStore& store() { return store_; }

  /// Judges the run, saves it if it has a folder, prints it, and gives the exit status. Then throws
  /// `fs::filesystem_error` if something could not be saved.
  int conclude(Summary summary);

 private:
  void keep(Finding& finding);

  const OutputFlags& flags_;
  std::span<const SubjectType> subjects_;
  std::string command_;
  OutputFolder folder_{flags_.folder(), command_};
  FindingStore store_;
  std::exception_ptr error_;
};

}  // namespace layoutfuzz::cli
