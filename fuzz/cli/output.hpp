#pragma once

#include <exception>

#include "fuzz/cli/context.hpp"

namespace layoutfuzz::cli {

/// The output folder of `check`, `replay` or `audit`. What cannot be saved is still printed, and the error
/// waits for the end of the run.
class Output {
 public:
  /// A campaign's folder is the campaign's alone, so there the run gets a folder named `command` inside it.
  Output(const Context& context, const std::string& command);
  Output(const Output&) = delete;

  const fs::path& folder() const { return folder_; }

  /// Saves and shows each finding as it comes.
  Ledger& ledger() { return ledger_; }

  /// Saves the summary and its findings if `save`, prints it, and gives the exit status. Then throws
  /// `fs::filesystem_error` if something could not be saved.
  int conclude(Summary summary, bool save);

  /// Marks the findings that the folder had before this run, and that it did not meet, so that a report on
  /// the folder agrees with it.
  void supersede_others(const Summary& summary) const;

 private:
  void keep(Finding& finding);

  const Context& context_;
  fs::path folder_;
  std::vector<fs::path> earlier_;
  Ledger ledger_;
  std::exception_ptr error_;
};

}  // namespace layoutfuzz::cli
