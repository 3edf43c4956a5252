// The passes that make a plan of a trace, in the order in which they run. Each has a file of its own.
#pragma once

#include <string>

#include <layoutfuzz/core/graph.hpp>

#include "core/graph/plan.hpp"

namespace layoutfuzz::core::graph {

/// trace.cpp: stand-ins for the arguments, which alias as those do.
std::vector<Array> add_arguments(Plan& plan, std::span<const Array> arguments,
                                 std::span<const std::size_t> constants);

/// gradient.cpp: traces the body and its gradient, and gives the latter.
std::vector<Array> trace_gradient(Plan& plan, const Graph::Body& body, std::span<const Array> arguments,
                                  std::span<const std::size_t> of, std::span<const Array> seeds);

/// dead_writes.cpp: drops the nodes whose results no one sees.
void remove_dead_writes(Plan& plan);

/// identities.cpp: reads the source of a copy in its stead, where neither changes.
void remove_identities(Plan& plan);

/// Whether the node's output gets the very elements of its first input.
bool is_identity(const Plan& plan, const Node& node);

/// constants.cpp: marks what is the same in each call.
void fold_constants(Plan& plan);

/// schedule.cpp: makes a local no sooner than it is needed.
void schedule_late(Plan& plan);

/// kernels.cpp: gives each node its primitive, and each local the layout in which that writes it.
void choose_kernels(Plan& plan);
void choose_kernel(Plan& plan, int place);

/// Whether there is a primitive, and it is not one of oneDNN's reference kernels.
bool is_fast(const onednn::Primitive* primitive);

/// fusion.cpp: makes a node a post-op of the one that computes its input.
void fuse_post_ops(Plan& plan);

/// in_place.cpp: writes a result over an operand that is no longer needed.
void run_in_place(Plan& plan);

/// The node at that place with a sum post-op, into the array that another post-op adds. Nothing unless that
/// may be overwritten, and a fast kernel does so where it lies.
std::optional<Node> accumulating(const Plan& plan, int place);

/// constants.cpp: lets each primitive keep its constant operands in the form in which it takes them.
void keep_packed_constants(Plan& plan);

/// arena.cpp: gives each local that ends with the call its offset in one buffer.
void place_in_arena(Plan& plan);

/// print.cpp: a line for each node. docs/core-graphs.md explains them.
std::string print(const Plan& plan);

}  // namespace layoutfuzz::core::graph
