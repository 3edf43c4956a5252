// A line of the Graph API. It has a partition's kind and its tensors, but only the user's names for its
// operations. So each tensor's part is told from its shape, its type and its place, and the pattern must then
// have just as many operations as the line.
#include <algorithm>
#include <cmath>

#include "audit/import/fields.hpp"

namespace layoutfuzz::imports {
namespace {

struct Tensor {
  std::string_view type;
  Shape dims;
  Shape strides;
};

struct Tensors {
  std::vector<Tensor> inputs;
  std::vector<Tensor> scalars;
  std::vector<Tensor> outputs;
};

// inN_TYPE:ID:LAYOUT:PROPERTY:DIMS:STRIDES
Tensors tensors_of(std::string_view field, Description& noted) {
  Tensors all;
  for (const std::string_view word : words_of(field)) {
    const std::vector<std::string_view> parts = split(word, ':');
    if (parts.size() != 6) throw Unrunnable{"'" + std::string(word.substr(0, 60)) + "' is no logical tensor"};
    Tensor tensor{parts[0].substr(parts[0].find('_') + 1)};
    const bool is_output = word.starts_with("out");
    if (parts[2] != "strided") throw Unrunnable{"the language has a graph's tensors only with strides"};
    if (parts[3] == "host_scalar") throw Unrunnable{"the language has no scalars on the host"};
    if (!is_among(parts[3], "undef variable constant")) refuse_unknown("property of a tensor", parts[3]);
    if (parts[3] == "constant") noted.notes.emplace_back("it ran with no tensor marked as constant");
    // A scalar of rank 0 is printed with whatever its first dim holds.
    if (!is_output && parts[4].find('x') == std::string_view::npos) {
      all.scalars.push_back(tensor);
      continue;
    }
    tensor.dims = dims_of(parts[4]);
    if (std::ranges::count(tensor.dims, unknown_dim) > 0) throw Unrunnable{"a tensor's dims are not known"};
    core::check_shape("graph", tensor.dims);
    tensor.strides = dims_of(parts[5], 's');
    if (tensor.strides.size() != tensor.dims.size())
      throw Unrunnable{"a tensor has not a stride for each dim"};
    (is_output                 ? all.outputs
     : count(tensor.dims) == 1 ? all.scalars
                               : all.inputs)
        .push_back(std::move(tensor));
  }
  if (all.outputs.size() != 1) throw Unrunnable{"the language has no graph with several results"};
  return all;
}

void add(Description& graph, const char* name, const Tensor& x) {
  graph.memories.push_back({name, x.type == "boolean" ? core::DType::u8 : type_of(x.type), "abx", x.strides});
  graph.shapes.push_back(x.dims);
}

void transpose(Tensor& x) {
  std::iter_swap(x.dims.rbegin(), x.dims.rbegin() + 1);
  std::iter_swap(x.strides.rbegin(), x.strides.rbegin() + 1);
}

// Batch x heads x rows x columns. Heads that share their keys may have had a dim of their own.
void give_four_dims(Tensor& x) {
  if (x.dims.size() == 5) {
    if (x.dims[2] > 1) x.strides[1] = x.strides[2];
    x.dims[1] *= x.dims[2];
    x.dims.erase(x.dims.begin() + 2);
    x.strides.erase(x.strides.begin() + 2);
  }
  if (x.dims.size() > 4) throw Unrunnable{"the language has no attention of this rank"};
  x.dims = core::with_rank(x.dims, 4);
  x.strides = core::with_rank(x.strides, 4);
}

Index operations_in(std::string_view names) { return std::ranges::count(names, ';') + 1; }

void read_attention(Tensors all, std::string_view names, Description& graph) {
  std::vector<Tensor>& inputs = all.inputs;
  if (inputs.size() < 3 || inputs.size() > 4)
    throw Unrunnable{"the language has no attention with these inputs"};
  for (Tensor& x : inputs) give_four_dims(x);
  Tensor& result = all.outputs[0];
  give_four_dims(result);
  // A mask is met before the values, but a user may list it last.
  const auto may_be_values = [&](const Tensor& x) {
    return x.type == inputs[1].type && x.dims[1] == inputs[1].dims[1] && x.dims[3] == result.dims[3] &&
           (x.dims[2] == inputs[1].dims[2] || x.dims[2] == inputs[1].dims[3]);
  };
  if (inputs.size() == 4 && may_be_values(inputs[3])) std::swap(inputs[2], inputs[3]);
  Tensor &queries = inputs[0], &keys = inputs[1], &values = inputs[2];
  const bool is_square = keys.dims[2] == keys.dims[3];
  if (is_square ? keys.strides[2] < keys.strides[3] : keys.dims[3] != queries.dims[3]) transpose(keys);
  // The partition may end with a transposition of the result.
  const Shape shape{queries.dims[0], queries.dims[1], queries.dims[2], values.dims[3]};
  const bool is_transposed = result.dims != shape;
  if (is_transposed && count(result.dims) != count(shape))
    throw Unrunnable{"the language has no attention with this result"};
  if (is_transposed) {
    result = {result.type, shape, core::Layout::from_tag("acbd", shape).strides};
    graph.notes.emplace_back("its last transposition ran as the layout of its result");
  }

  graph.primitive = "attention";
  for (const Tensor& x : inputs) add(graph, "src", x);
  add(graph, "dst", result);
  const bool selects = inputs.size() == 4 && inputs[3].type == "boolean";
  const auto lengths = std::ranges::count(all.scalars, "s32", &Tensor::type);
  // The floats are the scale, and what each Select puts in the place of a hidden score.
  const auto floats = std::ssize(all.scalars) - lengths - (selects ? 1 : 0);
  // Beside two products, a softmax and a mask, a causal mask takes two indices, a comparison and a Select. At
  // the bottom right it takes two more, one for each length.
  const Index others = operations_in(names) - std::ssize(inputs) - (is_transposed ? 2 : 0);
  const bool has_scale = others % 2 == 1;
  const int causal = others < 4 ? 0 : lengths > 0 ? 2 : 1;
  if (others != (has_scale ? 1 : 0) + (causal == 0 ? 0 : 4 + lengths) || lengths != (causal == 2 ? 2 : 0) ||
      floats != (has_scale ? 1 : 0) + (causal == 0 ? 0 : 1) ||
      lower_case(names).find("tanh") != std::string::npos)
    throw Unrunnable{"the language has no attention with these operations, such as soft-capping"};
  const double scale = std::exp2(-std::round(std::log2(std::max<Index>(queries.dims[3], 4)) / 2));
  graph.options = {{"mask", selects ? "1" : "0"},
                   {"causal", std::to_string(causal)},
                   {"scale", has_scale ? std::to_string(scale) : "1"}};
}

// The source is listed once, or once for each product that reads it.
void read_gated_mlp(Tensors all, std::string_view names, Description& graph) {
  std::vector<Tensor>& inputs = all.inputs;
  if (inputs.size() == 5) inputs.erase(inputs.begin() + (inputs[1].dims == inputs[0].dims ? 1 : 2));
  if (inputs.size() != 4 || inputs[1].dims != inputs[2].dims || !all.scalars.empty())
    throw Unrunnable{"the language has no MLP with these inputs"};
  for (std::size_t i = 1; i < 4; ++i) {
    if (inputs[i].dims[0] != inputs[i == 3 ? 1 : 0].dims.back()) transpose(inputs[i]);
  }
  graph.primitive = "gated_mlp";
  for (const Tensor& x : inputs) add(graph, "src", x);
  add(graph, "dst", all.outputs[0]);
  const auto has = [text = lower_case(names)](const char* word) {
    return text.find(word) != std::string::npos;
  };
  // Beside three products and a multiplication, a narrow type may have a cast. Swish alone takes two steps.
  const Index others = operations_in(names) - 4, most = inputs[0].type == "f32" ? 0 : 1;
  const bool is_swish = has("swish") || has("silu") || others == 2 + most;
  const int activation = is_swish                        ? 0
                         : has("gelu")                   ? 1
                         : has("relu")                   ? 2
                         : has("sigmoid") && others == 1 ? 3
                                                         : -1;
  const Index casts = others - (is_swish ? 2 : 1);
  if (activation < 0 || casts < 0 || casts > most || (is_swish && (has("gelu") || has("relu"))))
    throw Unrunnable{"the names and the number of its operations do not tell the MLP's activation"};
  graph.options["activation"] = std::to_string(activation);
  graph.notes.emplace_back("its activation was told from the names of its operations");
}

// What follows the tensors. The scratchpad is oneDNN's to size.
void check_settings(std::span<const std::string_view> fields) {
  constexpr std::string_view kernels = "sdp_decomp_kernel_t mqa_decomp_kernel_t larger_partition_kernel_t";
  for (const std::string_view field : fields) {
    if (field.starts_with("fpm:") && field != "fpm:strict")
      throw Unrunnable{"the language has no fpmath mode for a graph"};
    if (!field.starts_with("scratchpad:") && !is_among(field, kernels) &&
        !is_among(field, "fpm:strict dnnl_backend"))
      refuse_unknown("kernel, backend or setting of a graph", field);
  }
}

}  // namespace

Description read_partition(std::string_view fields) try {
  const std::vector<std::string_view> parts = split(fields, ',');
  const auto tensors =
      std::ranges::find_if(parts, [](std::string_view part) { return part.starts_with("in0_"); });
  if (parts.size() < 5 || tensors == parts.end()) throw Unrunnable{"the line is cut short"};
  check_engine(parts[0]);
  Description graph{.direction = "undef"};
  if (parts[2] == "sdp" || parts[2] == "mha") {
    read_attention(tensors_of(*tensors, graph), parts[3], graph);
  } else if (parts[2] == "mlp" || (parts[2] == "matmul_post_ops" && operations_in(parts[3]) > 4)) {
    read_gated_mlp(tensors_of(*tensors, graph), parts[3], graph);
  } else {
    throw Unrunnable{"the language has no graph of the kind " + std::string(parts[2].substr(0, 60)) +
                     "; its primitives have lines of their own"};
  }
  check_settings({tensors + 1, parts.end()});
  return graph;
} catch (const core::Error& error) {
  throw Unrunnable{error.what()};
}

}  // namespace layoutfuzz::imports
