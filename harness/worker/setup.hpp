#pragma once

#include <atomic>

#include <layoutfuzz/harness/oracle.hpp>

#include "harness/support/text.hpp"
#include "harness/worker/environment.hpp"

namespace layoutfuzz {

/// A subject, and the conditions that it runs under.
struct Setup {
  const SubjectType* subject = nullptr;
  std::string fault;
  std::string isa;  ///< empty for the CPU's best
  int threads = 1;
  double timeout = RunOptions().timeout;

  /// A program that calls `serve` when its first argument is "worker".
  std::string executable = "/proc/self/exe";

  /// Once this is set, a worker throws `Stopped` at once, even in the middle of a program.
  const std::atomic<bool>* stop = nullptr;

  ExecutionTarget target;
  std::string executor;  ///< the program that was built for that, unless it is the linked oneDNN
  std::string emulator;  ///< for `--cpu`, what scripts/emulate says of itself

  /// The start of the shell command that runs the executor.
  std::string launcher() const;
};

/// One of the scripts that are installed beside this program.
std::string script_path(const std::string& name);

/// This machine's, as `Platform::architecture` names it.
std::string host_architecture();

/// This machine, with a subject's platform.
Environment environment_of(const Platform& platform, int threads);

}  // namespace layoutfuzz
