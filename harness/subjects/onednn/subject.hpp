#pragma once

#include <layoutfuzz/harness/guards.hpp>

#include "harness/executor/executor.hpp"
#include "harness/lowering/reproducer_input.hpp"

namespace layoutfuzz::subjects {

/// Runs each step as one primitive, on exactly the memory that the program names.
std::unique_ptr<Subject> make_bare(std::unique_ptr<executor::Executor> executor);

/// Runs all steps of a valid program but the last, and tells how that subject would run that one. Throws
/// `std::runtime_error`, with the reason, if that would take no primitive or an earlier step fails.
lowering::ReproducerInput last_context(std::unique_ptr<executor::Executor> executor, const Program& program,
                                       Guard guard);

}  // namespace layoutfuzz::subjects
