// A benchdnn batch file becomes command lines, each with one value for each option and one problem.
#pragma once

#include <functional>

#include "audit/import/inventory.hpp"

namespace layoutfuzz::imports {

/// Whether the first line names a driver, or is a command that runs benchdnn.
bool starts_as_benchdnn(std::string_view text);

/// Whether a text that is no log is meant for benchdnn, and is not just what some program printed.
bool is_batch(std::string_view text, bool has_driver);

/// Gives `take` each problem, those of the files that it includes too. What is none gets an entry that is
/// refused. `driver` holds until the text names one, and may be empty.
void read_batch(std::string_view text, const std::string& file, const std::string& driver,
                const std::function<void(const Entry&)>& take);

}  // namespace layoutfuzz::imports
