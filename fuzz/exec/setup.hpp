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
};

/// What `--isa` takes, each after those that it includes.
inline constexpr std::array<std::string_view, 9> isa_names{"sse41",
                                                           "avx",
                                                           "avx2",
                                                           "avx2_vnni",
                                                           "avx512_core",
                                                           "avx512_core_vnni",
                                                           "avx512_core_bf16",
                                                           "avx512_core_fp16",
                                                           "avx512_core_amx"};

/// Whether this CPU has an instruction set of that list.
bool cpu_has(std::string_view isa);

/// Whether /proc/cpuinfo shows this flag.
bool cpu_has_flag(std::string_view flag);

/// This machine, with a subject's platform.
Environment environment_of(const Platform& platform, int threads);

}  // namespace layoutfuzz
