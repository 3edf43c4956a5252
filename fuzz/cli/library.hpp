#pragma once

#include <string>

namespace layoutfuzz::cli {

/// The subject that runs on any oneDNN.
inline const std::string bare_subject = "onednn";

/// Whether a word names a oneDNN, by a version, a prefix or "system", and not a program.
bool names_a_library(const std::string& word);

/// The same in any working folder.
std::string full_name_of_library(const std::string& library);

/// The executor for that oneDNN, which is installed and built if need be. Throws `BadInput` if it names none,
/// and `HarnessFailure`.
std::string executor_for(const std::string& library);

}  // namespace layoutfuzz::cli
