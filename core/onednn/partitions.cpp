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
  std::string constants;  // the last problem that ran, and the bytes of its fixed inputs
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

// clang-format off
dnnl_graph_op_kind_t kind_of(std::string_view name) {
  static const Names<dnnl_graph_op_kind_t> kinds{
      {"Abs", dnnl_graph_op_abs}, {"Add", dnnl_graph_op_add}, {"AvgPool", dnnl_graph_op_avg_pool},
      {"Clamp", dnnl_graph_op_clamp}, {"Concat", dnnl_graph_op_concat},
      {"Convolution", dnnl_graph_op_convolution}, {"Dequantize", dnnl_graph_op_dequantize},
      {"Divide", dnnl_graph_op_divide}, {"Elu", dnnl_graph_op_elu}, {"End", dnnl_graph_op_end},
      {"Exp", dnnl_graph_op_exp}, {"GELU", dnnl_graph_op_gelu}, {"GenIndex", dnnl_graph_op_gen_index},
      {"GreaterEqual", dnnl_graph_op_greater_equal}, {"HardSigmoid", dnnl_graph_op_hard_sigmoid},
      {"HardSwish", dnnl_graph_op_hard_swish}, {"LeakyReLU", dnnl_graph_op_leaky_relu},
      {"Log", dnnl_graph_op_log}, {"LogSoftmax", dnnl_graph_op_log_softmax}, {"MatMul", dnnl_graph_op_matmul},
      {"MaxPool", dnnl_graph_op_max_pool}, {"Maximum", dnnl_graph_op_maximum},
      {"Minimum", dnnl_graph_op_minimum}, {"Mish", dnnl_graph_op_mish}, {"Multiply", dnnl_graph_op_multiply},
      {"Quantize", dnnl_graph_op_quantize}, {"ReLU", dnnl_graph_op_relu},
      {"Reorder", dnnl_graph_op_reorder}, {"Round", dnnl_graph_op_round}, {"Select", dnnl_graph_op_select},
      {"Sigmoid", dnnl_graph_op_sigmoid}, {"SoftMax", dnnl_graph_op_softmax},
      {"SoftPlus", dnnl_graph_op_softplus}, {"Sqrt", dnnl_graph_op_sqrt}, {"Square", dnnl_graph_op_square},
      {"Subtract", dnnl_graph_op_subtract}, {"Tanh", dnnl_graph_op_tanh},
      {"TypeCast", dnnl_graph_op_type_cast},
  };
  return kinds.at(name);
}

dnnl_graph_op_attr_t setting_named(std::string_view name) {
  static const Names<dnnl_graph_op_attr_t> settings{
      {"alpha", dnnl_graph_op_attr_alpha}, {"axis", dnnl_graph_op_attr_axis},
      {"beta", dnnl_graph_op_attr_beta}, {"data_format", dnnl_graph_op_attr_data_format},
      {"dilations", dnnl_graph_op_attr_dilations}, {"exclude_pad", dnnl_graph_op_attr_exclude_pad},
      {"groups", dnnl_graph_op_attr_groups}, {"kernel", dnnl_graph_op_attr_kernel},
      {"max", dnnl_graph_op_attr_max}, {"min", dnnl_graph_op_attr_min}, {"mode", dnnl_graph_op_attr_mode},
      {"pads_begin", dnnl_graph_op_attr_pads_begin}, {"pads_end", dnnl_graph_op_attr_pads_end},
      {"qtype", dnnl_graph_op_attr_qtype}, {"scales", dnnl_graph_op_attr_scales},
      {"strides", dnnl_graph_op_attr_strides}, {"transpose_b", dnnl_graph_op_attr_transpose_b},
      {"weights_format", dnnl_graph_op_attr_weights_format}, {"zps", dnnl_graph_op_attr_zps},
  };
  return settings.at(name);
}
// clang-format on

// Gives an operation a setting of any type.
struct Setter {
  dnnl_graph_op_t op;
  dnnl_graph_op_attr_t name;

  dnnl_status_t operator()(Index x) const { return dnnl_graph_op_set_attr_s64(op, name, &x, 1); }
  dnnl_status_t operator()(float x) const { return dnnl_graph_op_set_attr_f32(op, name, &x, 1); }
  dnnl_status_t operator()(const Shape& x) const {
    return dnnl_graph_op_set_attr_s64(op, name, x.data(), x.size());
  }
  dnnl_status_t operator()(const std::vector<float>& x) const {
    return dnnl_graph_op_set_attr_f32(op, name, x.data(), x.size());
  }
  dnnl_status_t operator()(const std::string& x) const {
    return dnnl_graph_op_set_attr_str(op, name, x.c_str(), x.size());
  }
  dnnl_status_t operator()(bool x) const {
    const std::uint8_t byte = x ? 1 : 0;
    return dnnl_graph_op_set_attr_bool(op, name, &byte, 1);
  }
};

Logical logical_tensor(std::size_t id, const Pattern::Tensor& x) {
  Logical made;
  const dnnl_data_type_t type = value_of(type_names(), x.type);
  const auto rank = static_cast<int>(x.dims.size());
  const auto property =
      x.is_fixed ? dnnl_graph_tensor_property_constant : dnnl_graph_tensor_property_variable;
  insist(x.strides.empty() ? dnnl_graph_logical_tensor_init_with_dims(&made, id, type, rank, x.dims.data(),
                                                                      dnnl_graph_layout_type_any, property)
                           : dnnl_graph_logical_tensor_init_with_strides(&made, id, type, rank, x.dims.data(),
                                                                         x.strides.data(), property),
         "a tensor");
  return made;
}

// This also empties it.
void enable_cache_of_constants() { dnnl_graph_set_constant_tensor_cache_capacity(dnnl_cpu, 1024); }

class Compiled final : public Partitions {
 public:
  explicit Compiled(const Problem& problem) : text_(print(problem)), pattern_(pattern_of(problem)) {
    for (const Pattern::Tensor& x : pattern_.tensors) logical_.push_back(logical_tensor(logical_.size(), x));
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
    for (dnnl_graph_partition_t handle : handles) {
      Part part{{handle, dnnl_graph_partition_destroy}};
      part.inputs =
          ports(part, dnnl_graph_partition_get_input_ports_num, dnnl_graph_partition_get_input_ports);
      part.outputs =
          ports(part, dnnl_graph_partition_get_output_ports_num, dnnl_graph_partition_get_output_ports);
      // An `End` is a partition of its own.
      if (!part.outputs.empty()) parts_.push_back(std::move(part));
    }
    for (Part& part : parts_) compile(part);
  }

  std::string kernel() const override { return parts_.size() == 1 ? "graph:fused" : "graph:split"; }

  void execute(std::span<void* const> data) override {
    const std::string name = kernel();
    if (observer) observer({name});
    forget_other_constants(data);
    std::vector<Buffer> temporaries;
    std::map<std::size_t, std::shared_ptr<dnnl_graph_tensor>> tensors;
    const auto tensor = [&](std::size_t id) {
      if (const auto made = tensors.find(id); made != tensors.end()) return made->second.get();
      const Pattern::Tensor& x = pattern_.tensors[id];
      void* handle =
          x.operand >= 0 ? data[x.operand] : temporaries.emplace_back(allocate(bytes_of(id))).get();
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

  std::size_t bytes_of(std::size_t id) const {
    std::size_t bytes = 0;
    dnnl_graph_logical_tensor_get_mem_size(&logical_[id], &bytes);
    return bytes;
  }

  // oneDNN knows a constant by its address, and a later array may have the same.
  void forget_other_constants(std::span<void* const> data) const {
    std::string constants = text_;
    for (const Pattern::Tensor& x : pattern_.tensors) {
      if (x.is_fixed)
        constants.append(static_cast<const char*>(data[x.operand]),
                         bytes_for(dtype_named(x.type), Layout{x.dims, x.strides}.span()));
    }
    if (constants == context().constants) return;
    context().constants = std::move(constants);
    enable_cache_of_constants();
  }

  void add(dnnl_graph_graph_t graph, const Pattern::Node& node) const {
    dnnl_graph_op_t op = nullptr;
    const std::size_t id = logical_.size() + (&node - pattern_.nodes.data());
    insist(dnnl_graph_op_create(&op, id, kind_of(node.kind), node.kind.c_str()), "an operation");
    const std::shared_ptr<dnnl_graph_op> owned(op, dnnl_graph_op_destroy);
    for (const Index input : node.inputs) dnnl_graph_op_add_input(op, &logical_[input]);
    if (node.output >= 0) dnnl_graph_op_add_output(op, &logical_[node.output]);
    for (const auto& [name, value] : node.settings)
      insist(std::visit(Setter{op, setting_named(name)}, value), "an attribute");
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

  void compile(Part& part) {
    std::uint8_t supported = 0;
    dnnl_graph_partition_is_supported(part.partition.get(), &supported);
    if (supported == 0) throw Refusal{"oneDNN leaves a part of the graph to the framework"};
    dnnl_graph_compiled_partition_t compiled = nullptr;
    insist(dnnl_graph_compiled_partition_create(&compiled, part.partition.get()), "a partition");
    part.compiled.reset(compiled, dnnl_graph_compiled_partition_destroy);
    const auto try_to_compile = [&] {
      try {
        return dnnl_graph_partition_compile(part.partition.get(), compiled, part.inputs.size(),
                                            part.inputs.data(), part.outputs.size(), part.outputs.data(),
                                            started().engine);
      } catch (const std::bad_alloc&) {
        throw;
      } catch (const std::exception&) {
        // The C API lets a primitive's refusal through. Its cache then points into this partition.
        flush_partitions();
        return dnnl_unimplemented;
      }
    };
    insist(observed(try_to_compile), "to compile a partition");
    std::size_t number = 0;
    const dnnl_graph_inplace_pair_t* pairs = nullptr;
    dnnl_graph_compiled_partition_get_inplace_ports(compiled, &number, &pairs);
    for (const Logical* port : part.outputs) {
      const std::size_t id = port->id;
      const Pattern::Tensor& x = pattern_.tensors[id];
      if (x.strides.empty())
        insist(dnnl_graph_compiled_partition_query_logical_tensor(compiled, id, &logical_[id]),
               "to tell a layout");
      const auto is_it = [&](const dnnl_graph_inplace_pair_t& pair) {
        return pair.output_id == id && static_cast<int>(pair.input_id) == x.overwrites;
      };
      if (x.overwrites >= 0 && std::none_of(pairs, pairs + number, is_it))
        throw Refusal{"the partition does not offer to run in place"};
    }
  }

  std::string text_;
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
  enable_cache_of_constants();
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
