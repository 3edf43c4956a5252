#pragma once

#include <vector>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {

/// The whole command line, over these subjects, of which the first is the default. Gives the exit status:
/// 0 for no new finding, 1 for one, 2 for bad usage or input, 3 if the harness itself failed, and 4 if not
/// all was checked.
int run_command_line(int argc, char** argv, const std::vector<SubjectType>& subjects);

}  // namespace layoutfuzz
