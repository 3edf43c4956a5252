#pragma once

#include <exception>

#include "cli/context.hpp"
#include "triage/store/marks.hpp"

namespace layoutfuzz::cli {

/// The output folder of `check`, `replay` or `audit`. A folder belongs to the command that first wrote there,
/// and any other gets a folder of its own name inside it. While a run has the folder it is locked, and marked
/// as unfinished. What cannot be saved is still printed, and the error waits for the end of the run.
class Output {
 public:
  /// The run takes the folder at once if `--out` names it, or if it has an earlier audit that this one
  /// replaces, and otherwise at its first finding. Throws `BadInput` if another run has it.
  Output(const Context& context, std::string command);
  Output(const Output&) = delete;

  /// Takes the folder now. Throws `fs::filesystem_error` if it cannot be written.
  void require_folder();

  /// Saves and shows each finding as it comes.
  Ledger& ledger() { return ledger_; }

  /// Judges the run, saves it if it has a folder, prints it, and gives the exit status. Then throws
  /// `fs::filesystem_error` if something could not be saved.
  int conclude(Summary summary);

 private:
  void take_folder(bool waits);
  void keep(Finding& finding);
  void supersede_others(const Summary& summary) const;

  const Context& context_;
  std::string command_;
  fs::path folder_;
  std::optional<FolderLock> lock_;
  std::vector<fs::path> earlier_;
  Ledger ledger_;
  std::exception_ptr error_;
};

}  // namespace layoutfuzz::cli
