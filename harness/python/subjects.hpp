// The subjects that run in a Python interpreter. Each is a file with an adapter, which says what it offers.
// So they are not among a program's `subject_types()`, and one is made when it is chosen.
#pragma once

#include <map>

#include "harness/worker/setup.hpp"

namespace layoutfuzz::python {

/// The summary of each one that is installed with this program, by name.
std::map<std::string, std::string> builtin_summaries();

/// Whether a word is the name of one of those, or that of a Python file.
bool names_a_subject(const std::string& word);

/// Whether a word names an interpreter, and not a library or a build of this program.
bool names_an_interpreter(const std::string& word);

/// The interpreter that the target or else LAYOUTFUZZ_PYTHON names. Empty if neither does.
std::string asked_interpreter(const ExecutionTarget& target);

// These take `python3` if none is asked for. They throw `BadInput` and `HarnessFailure`.

/// The subject for the first framework that the interpreter has.
std::string default_subject(const ExecutionTarget& target);

/// Gives a setup that subject, which lasts, and its target the paths of the interpreter and of a user's file.
/// That does not need the framework yet.
void choose(Setup& setup, const std::string& word);

/// Starts the fork servers of a setup in that environment, unless they run, and gives the variable that names
/// them to a worker.
std::string servers_variable(const Setup& setup, const std::vector<std::string>& variables);

/// In a worker, the subject of those servers, if its setup has any.
std::optional<SubjectType> served_subject(const std::string& name);

}  // namespace layoutfuzz::python
