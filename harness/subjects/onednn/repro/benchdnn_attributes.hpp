#pragma once

#include "harness/subjects/onednn/repro/benchdnn_operands.hpp"

namespace layoutfuzz::repro::benchdnn {

/// The flags for the modes of the arithmetic, the scales and zero points, and the post-ops, each after a
/// space.
std::string attribute_flags(const ReproducerInput& context, Release release);

}  // namespace layoutfuzz::repro::benchdnn
