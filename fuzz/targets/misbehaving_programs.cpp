// The libFuzzer target over subjects that misbehave, for the tests.
#include <layoutfuzz/fuzz/targets/misbehaviour.hpp>
#include <layoutfuzz/harness/adapter.hpp>

std::vector<layoutfuzz::SubjectType> layoutfuzz::subject_types() { return test::misbehaving_subjects(); }
