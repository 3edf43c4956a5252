// The operands of a description, once their dims are known.
#pragma once

#include "fuzz/import/description.hpp"

namespace layoutfuzz::imports {

/// Row-major if the memory's layout is open. A layout that the language cannot state is changed, with a note.
dnn::Desc input_desc(const Memory& memory, const Shape& dims, Description& noted);

/// The same, but an open layout stays open.
dnn::Desc output_desc(const Memory& memory, const Shape& dims, Description& noted);

/// `dims` where a bias's or a post-op's mask has a bit, and 1 elsewhere.
Shape masked(const Shape& dims, const std::string& mask, const Description& of);

/// Adds the post-ops with their operands, then the scales, the zero points and the modes.
void add_attributes(Description& from, dnn::Problem& problem);

}  // namespace layoutfuzz::imports
