// A line of the Graph API. It has a partition's kind and its tensors, but only the user's names for its
// operations, so each tensor's part is told from its shape, its type and its place.
#include <algorithm>
#include <cmath>

#include "fuzz/import/fields.hpp"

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
Tensors tensors_of(std::string_view field) {
  Tensors all;
  for (const std::string_view word : words_of(field)) {
    const std::vector<std::string_view> parts = split(word, ':');
    if (parts.size() < 6) throw Unrunnable{"'" + std::string(word.substr(0, 60)) + "' is no logical tensor"};
    Tensor tensor{parts[0].substr(parts[0].find('_') + 1)};
    const bool is_output = word.starts_with("out");
    // A scalar of rank 0 is printed with whatever its first dim holds.
    if (!is_output && parts[4].find('x') == std::string_view::npos) {
      all.scalars.push_back(tensor);
      continue;
    }
    tensor.dims = dims_of(parts[4]);
    if (std::ranges::count(tensor.dims, unknown_dim) > 0) throw Unrunnable{"a tensor's dims are not known"};
    core::check_shape("graph", tensor.dims);
    tensor.strides =
        parts[2] == "strided" ? dims_of(parts[5], 's') : core::Layout::row_major(tensor.dims).strides;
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

void read_attention(Tensors all, Description& graph) {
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
  if (result.dims != shape) result = {result.type, shape, core::Layout::from_tag("acbd", shape).strides};

  graph.primitive = "attention";
  for (const Tensor& x : inputs) add(graph, "src", x);
  add(graph, "dst", result);
  const bool selects = inputs.size() == 4 && inputs[3].type == "boolean";
  const auto lengths = std::ranges::count(all.scalars, "s32", &Tensor::type);
  // The floats are the scale, and what each Select puts in the place of a hidden score.
  const auto floats = std::ssize(all.scalars) - lengths - (selects ? 1 : 0);
  const int causal = lengths > 0 ? 2 : floats > 1 ? 1 : 0;
  const bool has_scale = floats > (causal != 0 ? 1 : 0);
  const double scale = std::exp2(-std::round(std::log2(std::max<Index>(queries.dims[3], 4)) / 2));
  graph.options = {{"mask", selects ? "1" : "0"},
                   {"causal", std::to_string(causal)},
                   {"scale", has_scale ? std::to_string(scale) : "1"}};
}

// The source is listed once, or once for each product that reads it.
void read_gated_mlp(Tensors all, std::string_view names, Description& graph) {
  std::vector<Tensor>& inputs = all.inputs;
  if (inputs.size() == 5) inputs.erase(inputs.begin() + (inputs[1].dims == inputs[0].dims ? 1 : 2));
  if (inputs.size() != 4 || inputs[1].dims != inputs[2].dims)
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
  graph.options["activation"] = has("gelu") ? "1" : has("relu") ? "2" : "0";
  graph.notes.emplace_back("its activation was told from the names of its operations");
}

}  // namespace

Description read_partition(std::string_view fields) try {
  const std::vector<std::string_view> parts = split(fields, ',');
  const auto tensors =
      std::ranges::find_if(parts, [](std::string_view part) { return part.starts_with("in0_"); });
  if (parts.size() < 5 || tensors == parts.end()) throw Unrunnable{"the line is cut short"};
  if (parts[0].starts_with("gpu")) throw Unrunnable{"it ran on a GPU"};
  Description graph;
  if (parts[2] == "sdp" || parts[2] == "mha") {
    read_attention(tensors_of(*tensors), graph);
  } else if (parts[2] == "mlp" || (parts[2] == "matmul_post_ops" && std::ranges::count(parts[3], ';') > 3)) {
    read_gated_mlp(tensors_of(*tensors), parts[3], graph);
  } else {
    throw Unrunnable{"the language has no graph of the kind " + std::string(parts[2].substr(0, 60)) +
                     "; its primitives have lines of their own"};
  }
  return graph;
} catch (const core::Error& error) {
  throw Unrunnable{error.what()};
}

}  // namespace layoutfuzz::imports
