#pragma once

#include <layoutfuzz/harness/oracle.hpp>

namespace layoutfuzz {

/// A subject whose every step is one kernel can spare a program its second run. While that is wanted, it runs
/// each kernel again on copies of the buffers that start at a guard page, and compares the bytes.
struct Mirroring {
  bool is_wanted = false;
  double seconds = 0;  ///< that such a run has
  bool was_done = false;
  bool differs = false;
};
inline Mirroring mirroring;

/// Runs a program with the guard pages at the end. If it passes, and its work is at most `most_work`, it runs
/// again with them at the start, unless mirroring has shown that to be the same. Gives the last outcome, and
/// notes its guard in the probe.
Outcome run_at_both_ends(const Program& program, Subject& subject, RunOptions options, double most_work);

}  // namespace layoutfuzz
