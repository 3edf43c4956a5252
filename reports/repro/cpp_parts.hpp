// The parts of a C++ reproducer's `main` that have a file of their own. Each gives whole lines.
#pragma once

#include "reports/repro/print.hpp"

namespace layoutfuzz::repro {

/// Lines for 2.6 and for 3.x.
std::string by_release(const std::string& old_lines, const std::string& new_lines);

/// As "DNNL_ARG_SRC".
std::string macro_of(dnn::Argument argument);

/// `attr`, with the modes, the scales and zero points, and the post-ops, whose operands have descriptors
/// named as `post_name` says, with "_md". `pointers` are expressions for where each operand lies.
std::string attribute_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers);

/// Those that give `args` what the attributes need.
std::string attribute_arguments(const dnn::Problem& problem, const std::vector<std::string>& pointers);

/// For the input with that number, which is a post-op's.
std::string post_name(const dnn::Problem& problem, std::size_t input);
std::string post_macro(const dnn::Problem& problem, std::size_t input);

/// Builds and runs the problem's graph.
std::string graph_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers);

}  // namespace layoutfuzz::repro
