// The libFuzzer target over subjects that misbehave, for the tests.
#include <layoutfuzz/fuzz/targets/misbehaviour.hpp>
#include <layoutfuzz/fuzz/targets/target.hpp>

std::vector<layoutfuzz::SubjectType> layoutfuzz::target::subjects() { return test::misbehaving_subjects(); }
