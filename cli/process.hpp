#pragma once

#include <string>
#include <vector>

namespace layoutfuzz::cli {

struct Finished {
  int status = 0;  ///< the exit status, or 128 plus the signal
  std::string out;
  std::string err;
};

/// Runs a program, which is looked up on PATH, without a shell, and waits for it. Its standard error is
/// kept with `keep_err`, and is ours otherwise. Throws `std::system_error` if it cannot be started.
Finished run_process(std::vector<std::string> arguments, bool keep_err = true);

}  // namespace layoutfuzz::cli
