#pragma once

#include <atomic>

#include <layoutfuzz/harness/oracle.hpp>

#include "reports/finding.hpp"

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

  std::string library;   ///< `--library`, or empty for the oneDNN that is linked
  std::string executor;  ///< the program that was built for that
};

/// This machine, with a subject's platform.
Environment environment_of(const Platform& platform, int threads);

}  // namespace layoutfuzz
