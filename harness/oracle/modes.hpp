#pragma once

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/reference/quantization.hpp>

namespace layoutfuzz {

/// What the types of a step and its keys `fpmath` and `accumulation` let a kernel round to.
reference::Arithmetic arithmetic_of(const Call& call);

}  // namespace layoutfuzz
