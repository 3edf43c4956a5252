#pragma once

#include <functional>
#include <string>

#include <oneapi/dnnl/dnnl.h>

#include "core/problem/release.hpp"

namespace layoutfuzz::core::onednn {

/// The process's CPU engine.
dnnl_engine_t engine();

/// This thread's stream.
dnnl_stream_t stream();

/// Of the linked release, as "3.13.4".
std::string release_name();
Release linked_release();

/// The threads that a primitive built now would use, or 0 if oneDNN does not run on OpenMP.
int thread_count();

/// Runs `work` so that it starts no thread, as a process that forks later must. Does nothing if oneDNN does
/// not run on OpenMP.
void on_one_thread(const std::function<void()>& work);

/// Has oneDNN generate the GEMM kernels that a process makes once, at their first use.
void generate_gemm_kernels();

std::string kernel_name(const_dnnl_primitive_desc_t pd);

/// Empties oneDNN's own cache, which hands out one primitive for descriptors that differ in dims of 1.
void flush_kernels();

}  // namespace layoutfuzz::core::onednn
