#pragma once

#include "fuzz/exec/setup.hpp"
#include "fuzz/reduce/reduce.hpp"

namespace layoutfuzz::audit {

/// Tries changes that a user could make to avoid a failure, on the program at its real size: other layouts,
/// fewer post-ops, lower instruction sets and other thread counts. Of each sort it stops at the first that
/// passes. `isa` is what the failure ran on. With `earlier`, only those changes are tried that passed there.
std::vector<Trial> try_remedies(const Failing& failing, const Setup& setup, const std::string& isa,
                                const Limits& limits, const std::vector<Trial>* earlier = nullptr);

/// "passes", "skipped" if a step was skipped or not compared, or the kind of the failure.
std::string result_of(const Outcome& outcome);

}  // namespace layoutfuzz::audit
