#pragma once

#include <vector>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {

/// `core`, then `onednn`.
std::vector<SubjectType> builtin_subjects();

}  // namespace layoutfuzz
