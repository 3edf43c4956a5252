#include "core/problem/pattern.hpp"

#include <cmath>

namespace layoutfuzz::core::onednn {
namespace {

using Id = Index;

// Writes a pattern whose first tensors are the problem's operands.
class Writer {
 public:
  explicit Writer(const Problem& problem)
      : result(std::ssize(problem.inputs)), type(core::name_of(problem.output().dtype)) {
    for (const std::vector<Operand>* operands : {&problem.inputs, &problem.outputs}) {
      for (const Operand& x : *operands)
        pattern.tensors.push_back({std::string(core::name_of(x.desc.dtype)), x.desc.dims,
                                   x.desc.layout->strides, static_cast<int>(pattern.tensors.size())});
    }
  }

  Id tensor(std::string_view of_type, const Shape& dims, std::optional<double> constant = {}) {
    pattern.tensors.push_back({std::string(of_type), dims, Layout::row_major(dims).strides, -1, constant});
    return std::ssize(pattern.tensors) - 1;
  }

  Id constant(std::string_view of_type, double value) { return tensor(of_type, {1}, value); }

  // A node with a new output, of the shape `between`.
  Id node(const char* kind, Shape inputs, std::string_view of_type = "f32", std::optional<Index> axis = {}) {
    pattern.nodes.push_back({kind, std::move(inputs), tensor(of_type, between)});
    if (axis) pattern.nodes.back().settings.push_back({"axis", *axis});
    return pattern.nodes.back().output;
  }

  Pattern pattern;
  Id result;
  std::string_view type;
  Shape between;
};

// Gives the heads that share their keys a dim of their own.
void split_heads(Pattern::Tensor& x, Index groups) {
  const Index outer = x.dims[1] == 1 ? 1 : groups, inner = x.dims[1] / outer;
  x.dims[1] = inner;
  x.dims.insert(x.dims.begin() + 1, outer);
  x.strides.insert(x.strides.begin() + 1, x.strides[1] * inner);
}

Pattern attention(const Problem& problem) {
  const Recipe& recipe = problem.recipe;
  Writer w(problem);
  const Shape &q = problem.inputs[0].desc.dims, &k = problem.inputs[1].desc.dims;
  if (k[1] != q[1] && k[1] != 1) {
    for (Pattern::Tensor& x : w.pattern.tensors) split_heads(x, k[1]);
  }
  w.between = w.pattern.tensors[0].dims;
  w.between.back() = k[2];
  const auto last = std::ssize(w.between) - 1;
  Id scores = w.node("MatMul", {0, 1});
  w.pattern.nodes[0].settings.push_back({"transpose_b", true});
  if (recipe.real("scale") != 1)
    scores = w.node("Multiply", {scores, w.constant("f32", recipe.real("scale"))});
  const auto hide = [&](Id visible) {
    scores = w.node("Select", {visible, scores, w.constant("f32", -HUGE_VAL)});
  };
  if (problem.inputs.size() > 3 && recipe.integer("mask") == 0) {
    scores = w.node("Add", {scores, 3});
  } else if (problem.inputs.size() > 3) {
    w.pattern.tensors[3].type = "boolean";
    hide(3);
  }
  if (recipe.integer("causal") != 0) {
    Id row = w.node("GenIndex", {scores}, "s32", last - 1);
    if (recipe.integer("causal") == 2) {
      row = w.node("Add", {row, w.constant("s32", static_cast<double>(k[2]))}, "s32");
      row = w.node("Subtract", {row, w.constant("s32", static_cast<double>(q[2]))}, "s32");
    }
    hide(w.node("GreaterEqual", {row, w.node("GenIndex", {scores}, "s32", last)}, "boolean"));
  }
  const Id weights = w.node("SoftMax", {scores}, w.type, last);
  w.pattern.nodes.push_back({"MatMul", {weights, 2}, w.result});
  return std::move(w.pattern);
}

Pattern gated_mlp(const Problem& problem) {
  Writer w(problem);
  w.between = problem.inputs[0].desc.dims;
  w.between.back() = problem.inputs[1].desc.dims[1];
  const Id gate = w.node("MatMul", {0, 1}), up = w.node("MatMul", {0, 2});
  const Index activation = problem.recipe.integer("activation");
  Id opened = w.node(std::array{"Sigmoid", "GELU", "ReLU", "Sigmoid"}.at(activation), {gate});
  if (activation == 0) opened = w.node("Multiply", {gate, opened});
  Id hidden = w.node("Multiply", {opened, up});
  if (w.type != "f32") hidden = w.node("TypeCast", {hidden}, w.type);
  w.pattern.nodes.push_back({"MatMul", {hidden, 3}, w.result});
  return std::move(w.pattern);
}

Pattern fusion(const Problem& problem) {
  Pattern pattern = parse_pattern(problem.recipe.algorithm);
  const std::vector<Pattern::Tensor> operands = Writer(problem).pattern.tensors;
  for (Pattern::Tensor& x : pattern.tensors) {
    if (x.operand >= 0) x.strides = operands.at(x.operand).strides;
    if (x.constant) x.strides = {1};
  }
  return pattern;
}

}  // namespace

Pattern pattern_of(const Problem& problem) {
  if (problem.recipe.is("fusion")) return fusion(problem);
  return problem.recipe.is("attention") ? attention(problem) : gated_mlp(problem);
}

}  // namespace layoutfuzz::core::onednn
