#include <fmt/core.h>

#include "harness/language/operators/families.hpp"
#include "harness/language/operators/sliding.hpp"

namespace layoutfuzz {
namespace {

using reference::spatial;

// `weights` as they would fit images of shape `x`.
Shape fitting_weights(const Signature& s, const Shape& x, Shape weights) {
  const Index groups = s.step.integer("groups");
  if (x.size() < 3 || x.size() > 5 || weights.size() != x.size()) {
    s.fail(fmt::format("images {} and weights {} must both have 3, 4 or 5 dims", print(x), print(weights)));
  }
  if (x[1] % groups != 0 || weights[0] % groups != 0) {
    s.fail(fmt::format("{} groups do not divide {} input and {} output channels", groups, x[1], weights[0]));
  }
  weights[1] = x[1] / groups;
  return weights;
}

Shape forward_shape(const Signature& s) {
  s.expect(1, fitting_weights(s, s[0], s[1]));
  if (s.shapes.size() == 3) s.expect(2, {s[1][0]});
  return slid_shape(s, s[0], spatial(s[1]), s[1][0], s.step.op->traits.transposed);
}

Shape grad_data_shape(const Signature& s) {
  const Shape& x = s.given_shape();
  s.expect(1, fitting_weights(s, x, s[1]));
  s.expect(0, slid_shape(s, x, spatial(s[1]), s[1][0], s.step.op->traits.transposed));
  return x;
}

Shape grad_weights_shape(const Signature& s) {
  Shape weights = fitting_weights(s, s[0], s.given_shape());
  s.expect(1, slid_shape(s, s[0], spatial(weights), weights[0], s.step.op->traits.transposed));
  return weights;
}

// The products of a convolution with these weights and this result, for each element that the step gives.
double cost(const Signature& s, const Shape& weights, const Shape& result) {
  const auto size = [](const Shape& shape) { return static_cast<double>(count(shape)); };
  return 1 + size(weights) * static_cast<double>(result[0]) * size(spatial(result)) / (size(*s.target) + 1);
}

}  // namespace

void add_convolution(Table& table) {
  std::vector<Key> keys = with_window_keys({});
  keys.push_back(Key::integer("groups", 1, 1));
  keys = with_product_keys(std::move(keys));
  const Operator::Usage gradient{.least_rank = 3, .most_rank = 5, .types = Types::floats};
  Operator::Usage fusing = gradient;
  fusing.data_inputs = 2;
  fusing.fuses = every_post_op;
  fusing.quantizers = {{Role::scales, 0},
                       {Role::scales, 1, {0, 1, 1}},
                       {Role::scales, of_result},
                       {Role::output_scales, of_result, {0, 2}},
                       {Role::zero_points, 0, {0, 0, 2}},
                       {Role::zero_points, of_result, {0, 0, 2}}};
  // Kernels may multiply an infinity by the zeros of padding, or of the gaps that strides leave.
  const Operator::Traits gradient_traits{.is_product = true, .finite_only = true};
  const auto forward = [](auto function) {
    return [=](const Step& step, Inputs in, const Shape& shape) {
      return function(in[0], in[1], optional_input(in, 2), window_of(step, spatial(in[1].shape)),
                      step.integer("groups"), shape);
    };
  };
  table.push_back({.name = "conv",
                   .summary = "x w [bias]: convolution",
                   .least_inputs = 2,
                   .most_inputs = 3,
                   .keys = keys,
                   .shape = forward_shape,
                   .evaluate = forward(reference::conv),
                   .cost = [](const Signature& s) { return cost(s, s[1], *s.target); },
                   .traits = quantized_product({.finite_only = true}),
                   .usage = fusing});
  table.push_back({.name = "deconv",
                   .summary = "x w [bias]: transposed convolution",
                   .least_inputs = 2,
                   .most_inputs = 3,
                   .keys = keys,
                   .shape = forward_shape,
                   .evaluate = forward(reference::deconv),
                   .cost = [](const Signature& s) { return cost(s, s[1], s[0]); },
                   .traits = quantized_product({.transposed = true, .finite_only = true}),
                   .usage = fusing});
  keys.insert(keys.begin(), shape_key());
  table.push_back({.name = "conv_grad_data",
                   .summary = "dy w: a convolution's gradient of its input",
                   .least_inputs = 2,
                   .most_inputs = 2,
                   .keys = keys,
                   .shape = grad_data_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape& shape) {
                         return reference::conv_grad_data(in[0], in[1], window_of(step, spatial(in[1].shape)),
                                                          step.integer("groups"), shape);
                       },
                   .cost = [](const Signature& s) { return cost(s, s[1], s[0]); },
                   .traits = gradient_traits,
                   .usage = gradient});
  table.push_back({.name = "conv_grad_weights",
                   .summary = "x dy: a convolution's gradient of its weights",
                   .least_inputs = 2,
                   .most_inputs = 2,
                   .keys = keys,
                   .shape = grad_weights_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape& shape) {
                         return reference::conv_grad_weights(in[0], in[1], window_of(step, spatial(shape)),
                                                             step.integer("groups"), shape);
                       },
                   .cost = [](const Signature& s) { return cost(s, *s.target, s[1]); },
                   .traits = gradient_traits,
                   .usage = gradient});
}

}  // namespace layoutfuzz
