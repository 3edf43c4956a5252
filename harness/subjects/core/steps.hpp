// A step of a program in the core's terms, whether it runs at once or in a graph.
#pragma once

#include <layoutfuzz/core/graph.hpp>
#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz::subjects {

/// For a step that is a view of `x`.
core::Array core_view(const Call& call, const core::Array& x);

/// For a step that computes. `operands` stand for `call.operands()`.
core::Operation core_operation(const Call& call, std::span<const core::Array> operands);
std::vector<core::Destination> core_destinations(const Call& call, std::span<const core::Array> operands);

/// Hands the steps of a graph's call to the trace, and gives what the graph returns.
std::vector<core::Array> trace_body(const Call& call, core::Trace& trace,
                                    std::span<const core::Array> parameters);

}  // namespace layoutfuzz::subjects
