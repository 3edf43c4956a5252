#pragma once

#include "audit/import/inventory.hpp"

namespace layoutfuzz::record {

/// A program of the user's, as it is typed.
struct Command {
  std::vector<std::string> words;

  /// Unless it is empty, this interpreter comes first on the PATH, and runs a command that is `python` or
  /// `pytest`.
  std::string python = {};
  bool keeps_output = true;  ///< else its standard output goes to standard error
  double memory = 0;         ///< the bytes that the check of a compiled region may take
};

/// Runs a command with this process's input, output and signals, and gives what it asked of oneDNN and of
/// PyTorch, with a doubt if it failed. Throws `BadInput` if it cannot be started.
imports::Inventory run_and_record(Command command);

}  // namespace layoutfuzz::record
