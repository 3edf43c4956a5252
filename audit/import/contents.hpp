#pragma once

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz::imports {

/// Gives the operands of the last step of a valid program contents on which oneDNN promises its result, and
/// on which a mistake shows: int8 weights cannot saturate, no lone scale is 1, and a narrow result uses its
/// range.
void choose_contents(Program& program);

}  // namespace layoutfuzz::imports
