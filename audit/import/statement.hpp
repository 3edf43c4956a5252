#pragma once

#include "audit/import/description.hpp"

namespace layoutfuzz::imports {

/// What a description is stated for.
struct ImportTarget {
  std::string release;       ///< of oneDNN
  Index channel_block = 16;  ///< the f32 elements of a vector, by which convolutions block channels
  Limits limits;
};

/// A description as a valid program.
struct Statement {
  Program program;
  std::vector<std::string> notes;  ///< how it differs from the line, each once
};

/// Throws `Unrunnable`, and nothing else, if the language cannot state it within the limits. Weights in a
/// layout that it lacks are left open.
Statement import_problem(const Description& description, const ImportTarget& target);

/// The same problem with its weights laid out as the library likes. Nothing unless the line gave them blocks.
std::optional<Description> with_open_weights(Description description);

}  // namespace layoutfuzz::imports
