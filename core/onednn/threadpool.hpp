#pragma once

#include <oneapi/dnnl/dnnl.h>

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
#include <oneapi/dnnl/dnnl_threadpool.h>
#endif

namespace layoutfuzz::core::onednn {

/// The `threadpool_iface` that a build of oneDNN for the threadpool runtime works on. It must be set before
/// the first stream is made. Without one, such a build runs on the calling thread.
inline void* threadpool = nullptr;

inline dnnl_status_t create_stream(dnnl_stream_t* stream, dnnl_engine_t engine) {
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
  if (threadpool != nullptr) return dnnl_threadpool_interop_stream_create(stream, engine, threadpool);
#endif
  return dnnl_stream_create(stream, engine, dnnl_stream_default_flags);
}

}  // namespace layoutfuzz::core::onednn
