// The libFuzzer target over subjects that misbehave, for the tests.
#include <layoutfuzz/harness/adapter.hpp>

#include "cli/testing/misbehaviour.hpp"

std::vector<layoutfuzz::SubjectType> layoutfuzz::subject_types() { return test::misbehaving_subjects(); }
