#pragma once

#include <string>

#include "harness/worker/setup.hpp"

namespace layoutfuzz::cli {

/// The subject that runs on any oneDNN.
inline const std::string bare_subject = "onednn";

/// Set, this variable says that the linked oneDNN was chosen, so that `audit` does not fetch a log's.
inline constexpr const char* keep_onednn_variable = "LAYOUTFUZZ_KEEP_ONEDNN";

/// Whether a word names a oneDNN, by a version, a prefix or "system", and not a program.
bool names_a_library(const std::string& word);

/// The same in any working folder.
std::string full_name_of_library(const std::string& library);

/// Gives a setup the executor and the emulator that its venue asks for. They are installed and built if need
/// be. Throws `BadInput` if it names no oneDNN or no processor, and `HarnessFailure`.
void equip(Setup& setup);

}  // namespace layoutfuzz::cli
