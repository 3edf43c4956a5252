#pragma once

#include <span>
#include <string>
#include <string_view>

#include <oneapi/dnnl/dnnl.h>

#include <layoutfuzz/core/dtype.hpp>

namespace layoutfuzz::core::onednn {

/// The process's CPU engine.
dnnl_engine_t engine();

/// This thread's stream.
dnnl_stream_t stream();

/// The linked release, as "3.13.4" and as 31304.
std::string release_name();
int release_number();

/// The highest instruction set that oneDNN uses here, as ONEDNN_MAX_CPU_ISA spells it, in lower case.
std::string effective_isa();

/// The threads that a primitive built now would use, or 0 if oneDNN does not run on OpenMP.
int thread_count();

/// Empties oneDNN's own cache, which hands out one primitive for descriptors that differ in dims of 1.
void flush_kernels();

/// Whether an int8 kernel of that name is exact for any weights.
bool has_exact_int8(std::string_view kernel);

/// Whether any int8 kernel is exact for these weights. Without VNNI, oneDNN saturates pairs of products in
/// 16 bits, and halves the weights for a signed source. Both are documented.
bool survive_without_vnni(std::span<const double> weights, DType source);

/// Whether a kernel may put a signed source in the weights' place, so that the source has to survive too.
inline bool may_swap_int8(std::string_view kernel, DType source) {
  return source == DType::s8 && kernel.find("gemm") != std::string_view::npos;
}

}  // namespace layoutfuzz::core::onednn
