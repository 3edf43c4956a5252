// The subjects of the `layoutfuzz` program and of its libFuzzer target.
#include "harness/subjects/builtin.hpp"

#include <layoutfuzz/harness/adapter.hpp>

std::vector<layoutfuzz::SubjectType> layoutfuzz::subject_types() { return builtin_subjects(); }
