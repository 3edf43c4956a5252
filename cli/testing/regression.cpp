// A mock of a regression in oneDNN, to be preloaded. LAYOUTFUZZ_REGRESSION names a primitive as oneDNN's log
// does, or "graph", and then a fault, as in "lrn writes-nothing".
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#if DNNL_VERSION_MAJOR > 2
#include <oneapi/dnnl/dnnl_graph.h>
#endif

namespace {

bool has_fault(const std::string& primitive, const char* fault) {
  const char* wanted = std::getenv("LAYOUTFUZZ_REGRESSION");  // NOLINT(concurrency-mt-unsafe)
  return wanted != nullptr && wanted == primitive + " " + fault;
}

template <class Run>
dnnl_status_t regress(const std::string& primitive, void* output, std::size_t size, Run run) {
  if (has_fault(primitive, "aborts")) std::abort();
  if (has_fault(primitive, "writes-nothing")) return dnnl_success;
  const dnnl_status_t status = run();
  if (output == nullptr || size == 0) return status;
  auto* bytes = static_cast<unsigned char*>(output);
  if (has_fault(primitive, "writes-past-the-end")) bytes[size] ^= 0xffU;
  if (has_fault(primitive, "reads-before-the-start"))
    std::ignore = *(static_cast<volatile unsigned char*>(output) - 4) + 0;
  if (has_fault(primitive, "wrong-at-a-page") && reinterpret_cast<std::uintptr_t>(output) % 4096 == 0)
    bytes[3] ^= 0x44U;
  if (has_fault(primitive, "one-element-wrong")) {
    for (unsigned char& byte : std::span(bytes, std::min<std::size_t>(size, 4))) byte ^= 0x44U;
  }
  return status;
}

template <class Function>
Function* real(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int nargs,
                                     const dnnl_exec_arg_t* args) {
  const_dnnl_primitive_desc_t description = nullptr;
  dnnl_primitive_kind_t kind{};
  dnnl_primitive_get_primitive_desc(primitive, &description);
  dnnl_primitive_desc_query(description, dnnl_query_primitive_kind, 0, &kind);
  // A gradient may have the forward result among its inputs, so the last of these counts.
  void* output = nullptr;
  std::size_t size = 0;
  for (const int role : {DNNL_ARG_DST, DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS}) {
    for (const dnnl_exec_arg_t& argument : std::span(args, static_cast<std::size_t>(nargs))) {
      if (argument.arg != role) continue;
      auto layout = dnnl_primitive_desc_query_md(description, dnnl_query_dst_md, 0);
      dnnl_memory_get_memory_desc(argument.memory, &layout);
      dnnl_memory_get_data_handle(argument.memory, &output);
      size = dnnl_memory_desc_get_size(layout);
    }
  }
  std::string name = dnnl_prim_kind2str(kind);
  // oneDNN 2 has second versions of some.
  name.resize(std::min(name.find("_v2"), name.size()));
  return regress(name, output, size, [&] {
    return real(dnnl_primitive_execute, "dnnl_primitive_execute")(primitive, stream, nargs, args);
  });
}

#if DNNL_VERSION_MAJOR > 2
dnnl_status_t dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled_partition,
                                                    dnnl_stream_t stream, size_t num_inputs,
                                                    const_dnnl_graph_tensor_t* inputs, size_t num_outputs,
                                                    const_dnnl_graph_tensor_t* outputs) {
  void* output = nullptr;
  std::size_t size = 0;
  dnnl_graph_logical_tensor_t tensor{};
  dnnl_graph_tensor_get_data_handle(outputs[0], &output);
  dnnl_graph_tensor_get_logical_tensor(outputs[0], &tensor);
  dnnl_graph_logical_tensor_get_mem_size(&tensor, &size);
  return regress("graph", output, size, [&] {
    return real(dnnl_graph_compiled_partition_execute, "dnnl_graph_compiled_partition_execute")(
        compiled_partition, stream, num_inputs, inputs, num_outputs, outputs);
  });
}
#endif
