#pragma once

#include <regex>

#include <layoutfuzz/core/graph.hpp>
#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {

using Arrays = std::vector<Array>;
using Parameters = std::span<const Array>;

/// A plan without its remarks, which name the processor's kernels and layouts.
inline std::string steps_of(const std::string& plan) {
  return std::regex_replace(plan, std::regex("  #.*"), "");
}

inline std::string plan_of(Graph::Body body, const Arrays& arguments,
                           std::vector<std::size_t> constants = {}) {
  return steps_of(Graph(std::move(body), std::move(constants)).plan(arguments));
}

}  // namespace layoutfuzz::core::test
