#pragma once

#include "harness/executor/executor.hpp"

namespace layoutfuzz::executor {

/// Runs problems in another process, which it orders on the socket of that fork server. A kernel that kills
/// it throws `SubjectFailure`, and the next call orders another. `inspector_for` sees the library.
std::unique_ptr<Executor> remote(int fork_server, std::function<Inspector(const Library&)> inspector_for);

}  // namespace layoutfuzz::executor
