#pragma once

#include <layoutfuzz/harness/oracle.hpp>

namespace layoutfuzz {

/// Runs a program with the guard pages at the end. If it passes, and its work is at most `most_work`, it runs
/// again with them at the start. Gives the last outcome, and notes its guard in the probe.
Outcome run_at_both_ends(const Program& program, Subject& subject, RunOptions options, double most_work);

}  // namespace layoutfuzz
