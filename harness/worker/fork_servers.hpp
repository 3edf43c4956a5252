#pragma once

#include "harness/worker/setup.hpp"

namespace layoutfuzz {

/// The socket of the process that forks a setup's executors, which later children inherit. One is started for
/// each environment, and again if it has died. It lives as long as its socket. Throws `HarnessFailure`.
int fork_server_for(const Setup& setup, std::vector<std::string> variables);

}  // namespace layoutfuzz
