// The operands of a description, once their dims are known.
#pragma once

#include "audit/import/description.hpp"

namespace layoutfuzz::imports {

/// Row-major if the memory's layout is open. Throws if the language cannot state its layout.
dnn::Desc input_desc(const Memory& memory, const Shape& dims, const Description& of);

/// The same, but a layout that the call left to oneDNN stays open where the language allows that.
dnn::Desc output_desc(const Memory& memory, const Shape& dims, const Description& of);

/// With the other's tag if its own layout is open, as oneDNN lays out an operand that goes with another.
Memory laid_out_like(Memory memory, const Memory& other);

/// `dims` where the mask has a bit, and 1 elsewhere.
Shape masked(const Shape& dims, Index mask);

/// Adds the post-ops with their operands, then the scales, the zero points and the modes.
void add_attributes(Description& from, dnn::Problem& problem);

}  // namespace layoutfuzz::imports
