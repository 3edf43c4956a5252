#pragma once

#include <string>

namespace layoutfuzz::executor {

/// Takes the orders on standard input, and returns only in each fork that it makes for one, with that order's
/// channel as standard input. A fork costs far less than a start, above all under an emulator.
void hatch();

/// Tells the fork server of a problem for which this process has just run that kernel. An emulator
/// translates code when it first runs, and a fork inherits what is translated. So the fork server makes each
/// sort of kernel once too, though it never runs one.
void teach_fork_server(const std::string& sort, const std::string& problem);

}  // namespace layoutfuzz::executor
