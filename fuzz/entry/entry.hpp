#pragma once

#include <functional>

#include <layoutfuzz/harness/subject.hpp>

#include "harness/support/text.hpp"

namespace layoutfuzz {
// How each program over subjects starts: the command line, the properties and the libFuzzer target.

/// The subjects, with a platform of empty strings where one has none. Throws `BadInput` if there is none,
/// or if one cannot be created or told apart by its name.
std::vector<SubjectType> checked_subjects(std::vector<SubjectType> subjects);

using Main = std::function<int(const std::vector<SubjectType>&)>;

/// Serves if the process was started as a worker, and calls `body` otherwise. Gives the exit status, which
/// is 2 after `BadInput` and 3 after any other exception, or if standard output could not be written.
int run_main(int argc, char** argv, const std::vector<SubjectType>& subjects, const Main& body);

}  // namespace layoutfuzz
