#pragma once

#include <string>

#include "harness/worker/setup.hpp"

namespace layoutfuzz {

/// The subjects that run on any oneDNN: on its primitives, and on its Graph API.
inline const std::string bare_subject = "onednn", graph_subject = "onednn-graph";
inline bool is_bare(const std::string& subject) {
  return subject == bare_subject || subject == graph_subject;
}

/// Whether a word names a oneDNN, by a version, a prefix or "system", and not a program.
bool names_a_library(const std::string& word);

/// Gives a setup the executor and the emulator that its target asks for, and its library a name that holds in
/// any working folder. They are installed and built if need be. Throws `BadInput` if it names no oneDNN or no
/// processor, and `HarnessFailure`.
void equip(Setup& setup);

}  // namespace layoutfuzz
