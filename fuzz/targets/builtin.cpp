// The subjects of the `layoutfuzz` program and of its libFuzzer target.
#include <layoutfuzz/harness/adapter.hpp>
#include <layoutfuzz/harness/subjects/builtin.hpp>

std::vector<layoutfuzz::SubjectType> layoutfuzz::subject_types() { return builtin_subjects(); }
