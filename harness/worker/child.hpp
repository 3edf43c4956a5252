#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sys/types.h>

namespace layoutfuzz {

/// As `exec` takes its arguments and its environment.
std::vector<char*> pointers(std::vector<std::string>& strings);

struct Child {
  pid_t pid = 0;  ///< the caller waits for it, even after an error
  int error = 0;  ///< why the program could not be run; the process then exits with 127
};

/// Starts a program, which is looked up on PATH, with the environment `variables`. It gets `last_signal` when
/// the calling thread ends, however that ends. `prepare` runs in the new process before the program does, and
/// may make only system calls. Throws `HarnessFailure` if no process can be made.
Child start_tied(std::vector<std::string> arguments, std::vector<std::string> variables, int last_signal,
                 const std::function<void()>& prepare);

}  // namespace layoutfuzz
