// Operators that are made of other operators.
#include <cmath>

#include "core/operators/support.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

Array result_of(Operation stage, const Definition& whole, DType between) {
  return (whole.avoids_onednn ? stage.through_fallback() : stage).result(between);
}

// Batch x groups x the heads of a group x the rest. Splitting an axis needs no copy.
Array by_groups(const Array& x, Index groups) {
  Shape shape = with_rank(x.shape(), 4);
  const Index outer = shape[1] == 1 ? 1 : groups;
  shape[1] /= outer;
  shape.insert(shape.begin() + 1, outer);
  return *reshaped(x, shape);
}

Array causal_mask(Index queries, Index keys, Index diagonal) {
  std::vector<double> visible(queries * keys);
  for (Index i = 0; i < queries * keys; ++i) visible[i] = i % keys <= i / keys + diagonal ? 1 : 0;
  return Array::from(visible, {queries, keys}, DType::s8);
}

}  // namespace

Operation attention(const Array& q, const Array& k, const Array& v, const Attention& how) {
  const char* name = "attention";
  for (const Array* x : {&q, &k, &v}) check_rank(name, x->shape(), 4, 4);
  const Index groups = k.shape()[1], queries = q.shape()[2], keys = k.shape()[2];
  if (groups == 0 || q.shape()[1] % groups != 0 || keys == 0)
    throw Error(name, "keys of " + to_string(k.shape()) + " cannot serve queries of " + to_string(q.shape()));
  check_equal(name, "k", k.shape(), {q.shape()[0], groups, keys, q.shape()[3]});
  check_equal(name, "v", v.shape(), {q.shape()[0], groups, keys, v.shape()[3]});
  Definition definition{name, {{q}, {k}, {v}}, {q.shape()[0], q.shape()[1], queries, v.shape()[3]}};
  if (how.mask) {
    const Shape scores{q.shape()[0], q.shape()[1], queries, keys};
    check_equal(name, "the broadcast with the mask", broadcast(name, scores, how.mask->shape()), scores);
    definition.inputs.push_back({*how.mask});
  }
  definition.compose = [=](const Definition& whole, DType between) {
    const auto input = [&](std::size_t i) { return by_groups(whole.inputs[i].array, groups); };
    const Array hidden = Array::from(std::vector{-HUGE_VAL}, {1});
    Operation scores = matmul(input(0), input(1).permute({0, 1, 2, 4, 3}));
    if (how.scale != 1) scores.then({Unary::linear, how.scale, 0});
    if (how.mask)
      how.mask_selects ? scores.then_select(hidden, input(3)) : scores.then(Binary::add, input(3));
    if (how.causal != Attention::Causal::none)
      scores.then_select(
          hidden, causal_mask(queries, keys, how.causal == Attention::Causal::top_left ? 0 : keys - queries));
    return matmul(result_of(softmax(result_of(scores, whole, between), 4), whole, between), input(2));
  };
  return Operation(std::move(definition));
}

Operation gated_mlp(const Array& x, const Array& gate, const Array& up, const Array& down,
                    Activation activation) {
  const char* name = "gated_mlp";
  check(activation);
  check_rank(name, x.shape(), 2);
  for (const Array* weights : {&gate, &down}) check_rank(name, weights->shape(), 2, 2);
  check_equal(name, "gate", gate.shape(), {x.shape().back(), down.shape()[0]});
  check_equal(name, "up", up.shape(), gate.shape());
  Definition definition{name, {{x}, {gate}, {up}, {down}}, x.shape()};
  definition.shape.back() = down.shape()[1];
  definition.compose = [=](const Definition& whole, DType between) {
    const std::vector<Operand>& in = whole.inputs;
    const Array ups = result_of(matmul(in[0].array, in[2].array), whole, between);
    return matmul(
        result_of(matmul(in[0].array, in[1].array).then(activation).then(Binary::mul, ups), whole, between),
        in[3].array);
  };
  return Operation(std::move(definition));
}

void add_transformer(Registry& registry) {
  registry["attention"] = [](const Given& g) {
    using enum Attention::Causal;
    const std::string_view causal = g.word("causal");
    return attention(g.in[0], g.in[1], g.in[2],
                     {g.real("scale"), g.optional(3), g.word("mask") == "select",
                      causal == "none"       ? none
                      : causal == "top_left" ? top_left
                                             : bottom_right});
  };
  registry["gated_mlp"] = [](const Given& g) {
    const Unary function = unary_named(g.word("activation"));
    return gated_mlp(g.in[0], g.in[1], g.in[2], g.in[3], {function, function == Unary::swish ? 1.F : 0.F});
  };
}

}  // namespace layoutfuzz::core
