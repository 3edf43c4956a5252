#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

Shape with_first(Shape shape, Index first) {
  shape[0] = first;
  return shape;
}

Index features(const Shape& shape) { return count({shape.begin() + 1, shape.end()}); }

Shape matmul_shape(const Signature& s) {
  s.expect_rank(0, 2);
  s.expect_rank(1, 2);
  const Shape right(s[1].begin(), s[1].end() - 2);
  Shape shape = broadcast_shape({s[0].begin(), s[0].end() - 2}, right);
  Shape b = fitted_to_broadcast(right, shape);
  b.insert(b.end(), {s[0].back(), s[1].back()});
  s.expect(1, b);
  if (const Index group = s.step.integer("reductions"); group > 0 && s[0].back() % group != 0)
    s.fail("reductions: groups of " + std::to_string(group) + " do not divide the last dim of shape " +
           print(s[0]));
  shape.insert(shape.end(), {s[0][s.rank(0) - 2], s[1].back()});
  if (s.shapes.size() == 3) s.expect_broadcasts(2, shape);
  return shape;
}

Shape gemm_shape(const Signature& s) {
  s.expect_rank(0, 2, 2);
  s.expect_rank(1, 2, 2);
  s.expect(1, {s[0][1], s[1][1]});
  if (s.shapes.size() == 3) s.expect_broadcasts(2, {s[0][0], s[1][1]});
  return {s[0][0], s[1][1]};
}

reference::Result multiply_matrices(const Step& /*step*/, Inputs in, const Shape& shape) {
  return reference::matmul(in[0], in[1], optional_input(in, 2), shape);
}

Shape dense_shape(const Signature& s) {
  s.expect_rank(0, 2);
  s.expect_rank(1, 2);
  s.expect(1, s.rank(1) == 2 ? Shape{s[1][0], features(s[0])} : with_first(s[0], s[1][0]));
  if (s.shapes.size() == 3) s.expect(2, {s[1][0]});
  return {s[0][0], s[1][0]};
}

Shape dense_grad_data_shape(const Signature& s) {
  s.expect_rank(0, 2, 2);
  s.expect_rank(1, 2);
  s.expect(1, with_first(s[1], s[0][1]));
  return with_first(s[1], s[0][0]);
}

Shape dense_grad_weights_shape(const Signature& s) {
  s.expect_rank(0, 2);
  s.expect_rank(1, 2, 2);
  s.expect(1, {s[0][0], s[1][1]});
  return with_first(s[0], s[1][1]);
}

}  // namespace

void add_matmul(Table& table) {
  table.push_back(
      {.name = "matmul",
       .summary = "a b [bias]: matrix product; batch dims and the bias broadcast",
       .least_inputs = 2,
       .most_inputs = 3,
       .keys = with_product_keys({Key::word("runtime", {"none", "m", "n", "k", "mn", "mk", "nk", "mnk", "b",
                                                        "bm", "bn", "bk", "bmn", "bmk", "bnk", "bmnk"})
                                      .mode(),
                                  Key::integer("reductions", 0).mode()}),
       .shape = matmul_shape,
       .evaluate = multiply_matrices,
       .cost = [](const Signature& s) { return static_cast<double>(s[0].back()); },
       .traits = quantized_product({.broadcast = Operator::Broadcast::batch, .on_matrices = true}),
       .usage = {.least_rank = 2,
                 .most_rank = 5,
                 .types = Types::floats,
                 .data_inputs = 2,
                 .fuses = every_post_op,
                 .quantizers = {{Role::scales, 0, {}},
                                {Role::scales, 1, {}},
                                {Role::scales, of_result, {}},
                                {Role::output_scales, of_result, {}},
                                {Role::zero_points, 0, {}},
                                {Role::zero_points, 1, {}},
                                {Role::zero_points, of_result, {}},
                                {Role::mx_scales, of_result, {}}},
                 .quantizes_floats = true}});
  table.push_back(
      {.name = "gemm",
       .summary = "a b [offsets]: the product of two matrices, by oneDNN's BLAS-like functions",
       .least_inputs = 2,
       .most_inputs = 3,
       .shape = gemm_shape,
       .evaluate = multiply_matrices,
       .cost = [](const Signature& s) { return static_cast<double>(s[0].back()); },
       .traits = {.on_matrices = true, .is_product = true, .is_extension = true, .quantized_inputs = 2},
       .usage = {.least_rank = 2,
                 .most_rank = 2,
                 .types = Types::floats,
                 .data_inputs = 2,
                 .fuses = {.sum = true}}});
  table.push_back(
      {.name = "dense",
       .summary = "x w [bias]: x times the transpose of w",
       .least_inputs = 2,
       .most_inputs = 3,
       .keys = with_product_keys(),
       .shape = dense_shape,
       .evaluate = [](const Step&, Inputs in,
                      const Shape&) { return reference::dense(in[0], in[1], optional_input(in, 2)); },
       .cost = [](const Signature& s) { return static_cast<double>(features(s[0])); },
       .traits = quantized_product(),
       .usage = {.least_rank = 2,
                 .most_rank = 5,
                 .types = Types::floats,
                 .data_inputs = 2,
                 .fuses = every_post_op,
                 .quantizers = {{Role::scales, 0},
                                {Role::scales, 1, {0, 1, 1}},
                                {Role::scales, of_result},
                                {Role::output_scales, of_result, {0, 2}}}}});
  table.push_back(
      {.name = "dense_grad_data",
       .summary = "dy w: dense's gradient of its input",
       .least_inputs = 2,
       .most_inputs = 2,
       .keys = with_product_keys(),
       .shape = dense_grad_data_shape,
       .evaluate = [](const Step&, Inputs in,
                      const Shape& shape) { return reference::dense_grad_data(in[0], in[1], shape); },
       .cost = [](const Signature& s) { return static_cast<double>(s[1][0]); },
       .traits = {.is_product = true},
       .usage = {.least_rank = 2, .most_rank = 2, .types = Types::floats}});
  table.push_back(
      {.name = "dense_grad_weights",
       .summary = "x dy: dense's gradient of its weights",
       .least_inputs = 2,
       .most_inputs = 2,
       .keys = with_product_keys(),
       .shape = dense_grad_weights_shape,
       .evaluate = [](const Step&, Inputs in,
                      const Shape& shape) { return reference::dense_grad_weights(in[0], in[1], shape); },
       .cost = [](const Signature& s) { return static_cast<double>(s[0][0]); },
       .traits = {.is_product = true},
       .usage = {.least_rank = 2, .most_rank = 5, .types = Types::floats}});
}

}  // namespace layoutfuzz
