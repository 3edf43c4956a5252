#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// What runs a problem that is not one primitive. `Primitive` stands in front of it.
struct Routine {
  std::string refusal;  ///< empty if oneDNN takes the problem
  std::string kernel = {};
  std::function<void(std::span<void* const> data)> run = {};  ///< on the inputs, then the outputs
  std::size_t temporary_bytes = 0;  ///< what it allocates that grows with the operands' gaps
};

// No operand is open.
Routine gemm_routine(const Problem& problem);
Routine recurrent_routine(const Problem& problem);

}  // namespace layoutfuzz::core::onednn
