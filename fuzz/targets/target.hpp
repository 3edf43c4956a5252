#pragma once

#include <vector>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz::target {

/// What a libFuzzer target can test, the default first. Each program that links target.cpp defines this.
std::vector<SubjectType> subjects();

}  // namespace layoutfuzz::target
