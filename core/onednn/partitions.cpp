#include "core/onednn/partitions.hpp"

#include <oneapi/dnnl/dnnl.h>

#if defined(ONEDNN_BUILD_GRAPH) && DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 307

#include <algorithm>
#include <map>
#include <mutex>

#include <oneapi/dnnl/dnnl_graph.h>

#include <layoutfuzz/core/allocator.hpp>

#include "core/onednn/names.hpp"
#include "core/onednn/status.hpp"
#include "core/onednn/threadpool.hpp"
#include "core/problem/pattern.hpp"

namespace layoutfuzz::core::onednn {
namespace {

using Logical = dnnl_graph_logical_tensor_t;

struct Refusal {
  std::string reason;
};

void insist(dnnl_status_t status, const char* what) {
  if (status != dnnl_success)
    throw Refusal{std::string("oneDNN refuses ") + what + ": " + dnnl_status2str(status)};
}

// Never destroyed: oneDNN's cache may hold memory until the process ends.
struct Context {
  std::mutex mutex;
  std::map<void*, Buffer> lent;
  dnnl_engine_t engine = nullptr;
  dnnl_stream_t stream = nullptr;
};

Context& context() {
  static Context& only = *new Context;
  return only;
}

// With room to align it, which the allocator need not do.
void* lend(std::size_t bytes, std::size_t alignment) {
  const std::lock_guard lock(context().mutex);
  std::size_t room = bytes + alignment;
  Buffer buffer = allocate(room);
  void* data = buffer.get();
  std::align(std::max<std::size_t>(alignment, 1), bytes, data, room);
  context().lent[data] = std::move(buffer);
  return data;
}

void take_back(void* data) {
  const std::lock_guard lock(context().mutex);
  context().lent.erase(data);
}

Context& started() {
  Context& own = context();
  if (own.stream != nullptr) return own;
  dnnl_graph_allocator_t allocator = nullptr;
  check(dnnl_graph_allocator_create(&allocator, lend, take_back), "to make an allocator");
  check(dnnl_graph_make_engine_with_allocator(&own.engine, dnnl_cpu, 0, allocator), "to make an engine");
  dnnl_graph_allocator_destroy(allocator);
  check(create_stream(&own.stream, own.engine), "to make a stream");
  return own;
}

dnnl_graph_op_kind_t kind_of(std::string_view name) {
  static const std::map<std::string_view, dnnl_graph_op_kind_t> kinds{
      {"Add", dnnl_graph_op_add},
      {"GELU", dnnl_graph_op_gelu},
      {"GenIndex", dnnl_graph_op_gen_index},
      {"GreaterEqual", dnnl_graph_op_greater_equal},
      {"MatMul", dnnl_graph_op_matmul},
      {"Multiply", dnnl_graph_op_multiply},
      {"ReLU", dnnl_graph_op_relu},
      {"Select", dnnl_graph_op_select},
      {"Sigmoid", dnnl_graph_op_sigmoid},
      {"SoftMax", dnnl_graph_op_softmax},
      {"Subtract", dnnl_graph_op_subtract},
      {"TypeCast", dnnl_graph_op_type_cast}};
  return kinds.at(name);
}

class Compiled final : public Partitions {
 public:
  explicit Compiled(const Problem& problem)
      : pattern_(pattern_of(problem)), logical_(pattern_.tensors.size()) {
    for (std::size_t id = 0; id < logical_.size(); ++id) {
      const Pattern::Tensor& x = pattern_.tensors[id];
      insist(dnnl_graph_logical_tensor_init_with_strides(
                 &logical_[id], id, value_of(type_names(), x.type), static_cast<int>(x.dims.size()),
                 x.dims.data(), x.strides.data(), dnnl_graph_tensor_property_variable),
             "a tensor");
    }
    dnnl_graph_graph_t raw = nullptr;
    insist(dnnl_graph_graph_create_with_fpmath_mode(&raw, dnnl_cpu, dnnl_fpmath_mode_strict), "a graph");
    const std::shared_ptr<dnnl_graph_graph> graph(raw, dnnl_graph_graph_destroy);
    for (const Pattern::Node& node : pattern_.nodes) add(raw, node);
    insist(dnnl_graph_graph_finalize(raw), "the graph");
    insist(dnnl_graph_graph_filter(raw, dnnl_graph_partition_policy_fusion), "to cut the graph");
    std::size_t number = 0;
    dnnl_graph_graph_get_partition_num(raw, &number);
    std::vector<dnnl_graph_partition_t> handles(number);
    insist(dnnl_graph_graph_get_partitions(raw, number, handles.data()), "to cut the graph");
    parts_.reserve(number);
    for (dnnl_graph_partition_t handle : handles) parts_.push_back({{handle, dnnl_graph_partition_destroy}});
    for (Part& part : parts_) compile(part);
  }

  std::string kernel() const override { return parts_.size() == 1 ? "graph:fused" : "graph:split"; }

  void execute(std::span<void* const> data) override {
    const std::string name = kernel();
    if (observer) observer({name});
    std::vector<Buffer> temporaries;
    std::map<std::size_t, std::shared_ptr<dnnl_graph_tensor>> tensors;
    const auto tensor = [&](std::size_t id) {
      if (const auto made = tensors.find(id); made != tensors.end()) return made->second.get();
      const Pattern::Tensor& x = pattern_.tensors[id];
      std::size_t bytes = 0;
      dnnl_graph_logical_tensor_get_mem_size(&logical_[id], &bytes);
      void* handle = x.operand >= 0 ? data[x.operand] : temporaries.emplace_back(allocate(bytes)).get();
      if (x.constant) store(dtype_named(x.type), static_cast<std::byte*>(handle), 0, *x.constant);
      dnnl_graph_tensor_t made = nullptr;
      check(dnnl_graph_tensor_create(&made, &logical_[id], started().engine, handle), "to make a tensor");
      tensors[id].reset(made, dnnl_graph_tensor_destroy);
      return made;
    };
    for (const Part& part : parts_) {
      std::vector<const_dnnl_graph_tensor_t> inputs, outputs;
      for (const Logical* port : part.inputs) inputs.push_back(tensor(port->id));
      for (const Logical* port : part.outputs) outputs.push_back(tensor(port->id));
      const auto run_and_wait = [&] {
        const dnnl_status_t status =
            dnnl_graph_compiled_partition_execute(part.compiled.get(), started().stream, inputs.size(),
                                                  inputs.data(), outputs.size(), outputs.data());
        return status == dnnl_success ? dnnl_stream_wait(started().stream) : status;
      };
      check(observed(run_and_wait), "to run ", name);
    }
  }

 private:
  struct Part {
    std::shared_ptr<dnnl_graph_partition> partition;
    std::shared_ptr<dnnl_graph_compiled_partition> compiled;
    std::vector<const Logical*> inputs;
    std::vector<const Logical*> outputs;
  };

  void add(dnnl_graph_graph_t graph, const Pattern::Node& node) const {
    dnnl_graph_op_t op = nullptr;
    const std::size_t id = logical_.size() + (&node - pattern_.nodes.data());
    insist(dnnl_graph_op_create(&op, id, kind_of(node.kind), std::string(node.kind).c_str()), "an operation");
    const std::shared_ptr<dnnl_graph_op> owned(op, dnnl_graph_op_destroy);
    for (const std::size_t input : node.inputs) dnnl_graph_op_add_input(op, &logical_[input]);
    dnnl_graph_op_add_output(op, &logical_[node.output]);
    const std::uint8_t yes = 1;
    if (node.axis) insist(dnnl_graph_op_set_attr_s64(op, dnnl_graph_op_attr_axis, &*node.axis, 1), "an axis");
    if (node.transpose_b)
      insist(dnnl_graph_op_set_attr_bool(op, dnnl_graph_op_attr_transpose_b, &yes, 1), "a transposition");
    insist(dnnl_graph_add_op(graph, op), "an operation");
  }

  template <class Count, class List>
  std::vector<const Logical*> ports(const Part& part, Count count, List list) const {
    std::size_t number = 0;
    count(part.partition.get(), &number);
    std::vector<Logical> given(number);
    list(part.partition.get(), number, given.data());
    std::vector<const Logical*> own(number);
    std::transform(given.begin(), given.end(), own.begin(),
                   [&](const Logical& port) { return &logical_[port.id]; });
    return own;
  }

  void compile(Part& part) const {
    std::uint8_t supported = 0;
    dnnl_graph_partition_is_supported(part.partition.get(), &supported);
    if (supported == 0) throw Refusal{"oneDNN leaves a part of the graph to the framework"};
    part.inputs = ports(part, dnnl_graph_partition_get_input_ports_num, dnnl_graph_partition_get_input_ports);
    part.outputs =
        ports(part, dnnl_graph_partition_get_output_ports_num, dnnl_graph_partition_get_output_ports);
    dnnl_graph_compiled_partition_t compiled = nullptr;
    insist(dnnl_graph_compiled_partition_create(&compiled, part.partition.get()), "a partition");
    part.compiled.reset(compiled, dnnl_graph_compiled_partition_destroy);
    insist(observed([&] {
             return dnnl_graph_partition_compile(part.partition.get(), compiled, part.inputs.size(),
                                                 part.inputs.data(), part.outputs.size(), part.outputs.data(),
                                                 started().engine);
           }),
           "to compile a partition");
  }

  Pattern pattern_;
  std::vector<Logical> logical_;
  std::vector<Part> parts_;
};

}  // namespace

Partitions::Created Partitions::create(const Problem& problem) try {
  return {std::make_shared<Compiled>(problem)};
} catch (Refusal& refusal) {
  return {nullptr, std::move(refusal.reason)};
}

void flush_partitions() {
  int capacity = 0;
  dnnl_graph_get_compiled_partition_cache_capacity(&capacity);
  dnnl_graph_set_compiled_partition_cache_capacity(0);
  dnnl_graph_set_compiled_partition_cache_capacity(capacity);
}

}  // namespace layoutfuzz::core::onednn

#else

namespace layoutfuzz::core::onednn {

Partitions::Created Partitions::create(const Problem& /*problem*/) {
  return {nullptr, "this build of oneDNN has no Graph API"};
}

void flush_partitions() {}

}  // namespace layoutfuzz::core::onednn

#endif
