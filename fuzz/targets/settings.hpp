#pragma once

#include <layoutfuzz/harness/oracle.hpp>

#include "triage/store/files.hpp"

namespace layoutfuzz::target {

/// libFuzzer owns the command line, so a target is told these through the environment.
struct Settings {
  SubjectType subject;                    ///< LAYOUTFUZZ_SUBJECT, its offer narrowed by LAYOUTFUZZ_OPS
  std::string fault;                      ///< LAYOUTFUZZ_INJECT
  fs::path out = "layoutfuzz-out";        ///< LAYOUTFUZZ_OUT
  fs::path spool;                         ///< LAYOUTFUZZ_SPOOL; empty to stop at the first finding
  double timeout = RunOptions().timeout;  ///< LAYOUTFUZZ_TIMEOUT
  int threads = 1;                        ///< OMP_NUM_THREADS
};

/// An empty variable counts as not set. A fuzzing service sets none, so a copy of the target that is named
/// NAME-fuzz-programs-SUBJECT has that subject, and an `out` in the temporary folder. Throws `BadInput`.
Settings settings_from_environment(const std::vector<SubjectType>& subjects);

}  // namespace layoutfuzz::target
