#pragma once

#include <layoutfuzz/harness/guards.hpp>

#include "harness/executor/executor.hpp"
#include "harness/lowering/reproducer_input.hpp"

namespace layoutfuzz::subjects {

/// What runs a step that computes. Only the Graph API takes calls.
enum class Api { primitives, graph };

/// Runs each step as one problem, on exactly the memory that the program names.
std::unique_ptr<Subject> make_bare(std::unique_ptr<executor::Executor> executor, Api api = Api::primitives);

/// Runs all steps of a valid program but the last, and tells how that subject would run that one. Throws
/// `std::runtime_error`, with the reason, if that would take no primitive or an earlier step fails.
lowering::ReproducerInput last_context(std::unique_ptr<executor::Executor> executor, const Program& program,
                                       Guard guard, Api api = Api::primitives);

}  // namespace layoutfuzz::subjects
