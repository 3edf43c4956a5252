#pragma once

#include "core/onednn/observer.hpp"
#include "harness/executor/executor.hpp"

namespace layoutfuzz::executor {

/// From now on, `inspector` sees each kernel that oneDNN generates in this process, before that first runs,
/// one at a time. Its traps become instructions that no processor has. When one is reached, `trapped` gets
/// its message, in a signal handler, and the process dies of SIGILL. An empty inspector ends this.
void watch_kernels(Inspector inspector, void (*trapped)(const char* message));

/// Names the buffers of an operator's own kernel, for the message of a stray access.
void name_operands(const core::Launch& launch);

}  // namespace layoutfuzz::executor
