// Scales and zero points where no primitive takes them.
#pragma once

#include "core/runtime/execute.hpp"

namespace layoutfuzz::core {

/// Throws unless it fits the operator.
void check(const Quantization& quantization, const Definition& definition);

/// Throws unless the operator's post-ops and quantization fit that output.
void check_output(const Definition& definition, const Output& output);

/// Runs the operator on dequantized copies of its inputs, and quantizes the result with post-ops.
void run_dequantized(const Definition& definition, Output& output);

}  // namespace layoutfuzz::core
