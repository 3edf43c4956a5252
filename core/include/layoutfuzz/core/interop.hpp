#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <layoutfuzz/core/memory.hpp>

namespace layoutfuzz::core {

/// The engine that the core's memory belongs to.
dnnl::engine dnnl_engine();

/// oneDNN's view of `memory`, for primitives of your own. It does not own the bytes. Rank 0 becomes one
/// element of rank 1. Throws for f64, and for a layout that the linked release does not list.
dnnl::memory to_dnnl(const Memory& memory);

}  // namespace layoutfuzz::core
