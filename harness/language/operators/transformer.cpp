#include <fmt/core.h>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

Shape attention_shape(const Signature& s) {
  for (std::size_t input = 0; input < 3; ++input) s.expect_rank(input, 4, 4);
  const Shape &q = s[0], &k = s[1];
  if (k[1] == 0 || q[1] % k[1] != 0) {
    throw InvalidProgram(s.step.line,
                         fmt::format("attention: {} heads of keys do not divide {} of queries", k[1], q[1]),
                         Misfit{s.step.inputs[1], {q[0], std::max<Index>(q[1], 1), k[2], q[3]}});
  }
  if (k[2] == 0) s.fail("there are no keys");
  s.expect(1, {q[0], k[1], k[2], q[3]});
  s.expect(2, {q[0], k[1], k[2], s[2][3]});
  if (s.shapes.size() == 4) s.expect_broadcasts(3, {q[0], q[1], q[2], k[2]});
  if (static_cast<double>(q[0] * q[1] * q[2]) * static_cast<double>(k[2]) > max_elements)
    s.fail("the scores are more than the limit of 2^27 elements");
  return {q[0], q[1], q[2], s[2][3]};
}

reference::Result attend(const Step& step, Inputs in, const Shape& /*shape*/) {
  reference::Attention how{step.real("scale")};
  (step.word("mask") == "add" ? how.added : how.visible) = optional_input(in, 3);
  if (step.word("causal") != "none")
    how.diagonal = step.word("causal") == "top_left" ? 0 : in[1].shape[2] - in[0].shape[2];
  return reference::attention(in[0], in[1], in[2], how);
}

Shape gated_mlp_shape(const Signature& s) {
  s.expect_rank(0, 2);
  for (std::size_t input = 1; input < 4; ++input) s.expect_rank(input, 2, 2);
  s.expect(1, {s[0].back(), s[1][1]});
  s.expect(2, s[1]);
  s.expect(3, {s[1][1], s[3][1]});
  Shape shape = s[0];
  shape.back() = s[1][1];
  if (count(shape) > max_elements) s.fail("the hidden layer is larger than the limit of 2^27 elements");
  shape.back() = s[3][1];
  return shape;
}

// The multiply-adds of two products in a row, for each element of the second's result.
double chained_cost(Index depth, Index middle, Index columns) {
  return static_cast<double>(middle) *
         (4 + static_cast<double>(depth + 16) / static_cast<double>(std::max<Index>(columns, 1)));
}

}  // namespace

void add_transformer(Table& table) {
  // Larger scores would leave each query one key, and hide most mistakes.
  constexpr Operator::Domain small{-2, 2};
  table.push_back(
      {.name = "attention",
       .summary = "q k v [mask]: softmax(scale * q k^T, masked) v, in each head",
       .least_inputs = 3,
       .most_inputs = 4,
       .keys = {Key::number("scale", 1).usually({1, 0.5, 0.25, 0.125, 0.125, 0.3}),
                Key::word("mask", {"add", "select"}),
                Key::word("causal", {"none", "top_left", "bottom_right"})},
       .shape = attention_shape,
       .evaluate = attend,
       .cost = [](const Signature& s) { return chained_cost(s[0][3], s[1][2], s[2][3]); },
       .traits = {.on_matrices = true, .is_extension = true},
       .usage = {
           .least_rank = 4, .most_rank = 4, .types = Types::floats, .domains = {{0, small}, {1, small}}}});
  table.push_back({.name = "gated_mlp",
                   .summary = "x gate up down: (activation(x gate) * (x up)) down",
                   .least_inputs = 4,
                   .most_inputs = 4,
                   .keys = {Key::word("activation", {"swish", "gelu", "relu", "sigmoid"})},
                   .shape = gated_mlp_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape&) {
                         return reference::gated_mlp(in[0], in[1], in[2], in[3],
                                                     reference::unary_function(step.word("activation")));
                       },
                   .cost = [](const Signature& s) { return chained_cost(2 * s[1][0], s[1][1], s[3][1]); },
                   .traits = {.on_matrices = true, .finite_only = true, .is_extension = true},
                   .usage = {.least_rank = 2,
                             .most_rank = 3,
                             .types = Types::floats,
                             .domains = {{0, small}, {1, small}}}});
}

}  // namespace layoutfuzz
