#pragma once

#include <vector>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz::test {

/// Subjects for testing the harness. `flawed` is the core, with faults that strike in a `flip`. `crashes`
/// and `hangs` do so on every program. A new finding without a fault is tried on all three, so give such a
/// run a short `--timeout`.
std::vector<SubjectType> misbehaving_subjects();

}  // namespace layoutfuzz::test
