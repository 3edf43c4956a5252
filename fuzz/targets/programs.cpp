// The libFuzzer target over programs, on the built-in subjects.
#include <layoutfuzz/fuzz/targets/target.hpp>
#include <layoutfuzz/harness/subjects/builtin.hpp>

std::vector<layoutfuzz::SubjectType> layoutfuzz::target::subjects() { return builtin_subjects(); }
