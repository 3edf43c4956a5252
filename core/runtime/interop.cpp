#include <layoutfuzz/core/interop.hpp>

#include "core/onednn/desc.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core {

dnnl::engine dnnl_engine() {
  dnnl::engine engine;
  engine.reset(onednn::engine(), /*weak=*/true);
  return engine;
}

dnnl::memory to_dnnl(const Memory& memory) {
  const Layout layout = memory.layout.dims.empty() ? Layout::row_major({1}) : memory.layout;
  const onednn::Md md = onednn::to_md({memory.dtype, layout.dims, layout});
  dnnl_memory_t handle = nullptr;
  if (!md || dnnl_memory_create(&handle, md.get(), onednn::engine(), memory.data) != dnnl_success) {
    throw Error("to_dnnl", "oneDNN cannot describe " + to_string(layout.dims) + " of " +
                               std::string(name_of(memory.dtype)) + " in layout '" + layout.tag + "'");
  }
  return dnnl::memory(handle);
}

}  // namespace layoutfuzz::core
