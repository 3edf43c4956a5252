#pragma once

#include "harness/executor/executor.hpp"

namespace layoutfuzz::executor {

/// Runs problems in another process, of that program, which scripts/build-executor made. A kernel that kills
/// it throws `SubjectFailure`, and the next call starts it again. `inspector_for` sees each start's library.
/// `launcher` is the start of a shell command, which the program's path ends.
std::unique_ptr<Executor> remote(std::string program, std::function<Inspector(const Library&)> inspector_for,
                                 const std::string& launcher = "");

}  // namespace layoutfuzz::executor
