#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <sys/types.h>

namespace layoutfuzz {

/// The harness itself failed, not the subject.
class HarnessFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// This process's environment, as NAME=VALUE.
std::vector<std::string> own_variables();

/// As `exec` takes its arguments and its environment.
std::vector<char*> pointers(std::vector<std::string>& strings);

struct Launch {
  std::vector<std::string> arguments;
  std::vector<std::string> variables = own_variables();
  std::vector<std::pair<int, int>> descriptors;  ///< in turn, each first one is copied to the second
  bool has_own_group = true;                     ///< so that an interrupt from the terminal passes it by
  int last_signal = 0;                 ///< that it gets when the calling thread ends, however that ends
  std::string program = arguments[0];  ///< looked up on PATH
};

/// Starts a program without a shell. The caller waits for it. Throws `HarnessFailure`.
pid_t start_process(Launch launch);

struct Finished {
  int status = 0;  ///< the exit status, or 128 plus the signal
  std::string out;
  std::string err;
};

/// Starts a program and waits for it. Its standard error is kept with `keep_err`, and is ours otherwise.
Finished run_process(std::vector<std::string> arguments, bool keep_err = true);

}  // namespace layoutfuzz
