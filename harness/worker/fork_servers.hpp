#pragma once

#include "harness/worker/setup.hpp"

namespace layoutfuzz {

/// The socket of a process that forks executors or interpreters, which later children inherit. One is started
/// for each command and environment, and again if it has died. It lives as long as its socket. Throws
/// `HarnessFailure`, which calls it `what`.
int fork_server_for(const std::vector<std::string>& command, std::vector<std::string> variables,
                    const std::string& what);

/// That of a setup's executors.
int executors_for(const Setup& setup, std::vector<std::string> variables);

}  // namespace layoutfuzz
