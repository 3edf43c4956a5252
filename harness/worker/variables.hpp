#pragma once

#include "harness/worker/setup.hpp"

namespace layoutfuzz {
// OpenMP and oneDNN obey many variables. A finding records none but the instruction set and the number of
// threads, so no other may reach a subject if it can change a result.

/// The environment for a process that runs under these conditions: ours without such variables, with `more`
/// and those of the conditions on top. It names the fork servers that the setup needs.
std::vector<std::string> variables_for(const Setup& setup, std::vector<std::string> more = {});

/// Says on standard error which of our variables that leaves out or changes, each once in a process.
void note_ignored_variables(const Setup& setup);

/// For a program that runs a subject in its own process, where OpenMP has read its variables before `main`.
/// If ours hold one that can change a result, it says so and starts the program again without. Those for the
/// instruction set and the number of threads stay. Throws `std::system_error`.
void restart_without_ignored_variables(char** argv);

}  // namespace layoutfuzz
