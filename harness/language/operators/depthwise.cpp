#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t first_bias_place = 3, second_bias_place = 4;

Shape depthwise_shape(const Signature& s) {
  for (const std::size_t input : {0, 1, 2}) s.expect_rank(input, 4, 4);
  const Index channels = s[1][0], kernel = std::max<Index>(s[2][2], 1), stride = s.step.integer("dw_stride");
  s.expect(1, {channels, s[0][1], 1, 1});
  s.expect(2, {channels, 1, kernel, kernel});
  for (std::size_t input = 3; input < s.shapes.size(); ++input) s.expect(input, {channels});
  if (channels * s[0][2] * s[0][3] == 0) s.fail("the image or the result is empty");
  if (s.step.integer("dw_pad") >= kernel) s.fail("dw_pad is not less than the kernel");
  if (stride > kernel) s.fail("dw_stride is more than the kernel");
  return {s[0][0], channels, (s[0][2] + stride - 1) / stride, (s[0][3] + stride - 1) / stride};
}

reference::Result evaluate_depthwise(const Step& step, Inputs in, const Shape& shape) {
  using reference::Tensor;
  const auto convolve = [&](const Tensor& x, const Tensor& w, std::size_t bias_place, Index stride, Index pad,
                            Index groups, const Shape& to) {
    const reference::Window window{reference::spatial(w.shape), {stride, stride}, {1, 1}, {pad, pad}};
    const reference::Product product = [&](const Tensor& a, const Tensor& b, const Tensor* added) {
      return reference::conv(a, b, added, window, groups, to);
    };
    const Tensor* bias = optional_input(in, step.input_at(bias_place).value_or(in.size()));
    reference::Result y = product(x, w, bias);
    inherit_bounds(y, product, x, w, bias);
    return y;
  };
  reference::Result middle =
      convolve(in[0], in[1], first_bias_place, 1, 0, 1, {shape[0], shape[1], in[0].shape[2], in[0].shape[3]});
  const std::string& between = step.word("between");
  for (reference::Number& number : middle.numbers) {
    if (between != "none") number = between == "relu" ? max(number, 0) : min(max(number, 0), 6);
  }
  return convolve(as_operand(middle), in[2], second_bias_place, step.integer("dw_stride"),
                  step.integer("dw_pad"), shape[1], shape);
}

}  // namespace

void add_depthwise(Table& table) {
  table.push_back(
      {.name = "conv_depthwise",
       .summary = "x w dw [bias] [dw_bias]: a 1x1 convolution, and a depthwise one as its post-op",
       .least_inputs = 3,
       .most_inputs = 5,
       .operands = {{"x"}, {"w"}, {"dw"}, {"bias", true}, {"dw_bias", true}},
       .keys = {Key::integer("dw_stride", 1, 1).usually({1, 1, 2}),
                Key::integer("dw_pad", 1).usually({1, 1, 1, 0}),
                Key::word("between", {"none", "relu", "relu6"}), Key::word("weights", {"given", "any"})},
       .shape = depthwise_shape,
       .evaluate = evaluate_depthwise,
       .cost =
           [](const Signature& s) {
             return static_cast<double>(s[0][1]) * std::pow(s.step.real("dw_stride"), 2) +
                    2 * static_cast<double>(s[2][2] * s[2][3]);
           },
       .traits = {.finite_only = true, .is_extension = true},
       .usage = {.least_rank = 4,
                 .most_rank = 4,
                 .types = Types::floats,
                 .data_inputs = 1,
                 .fuses = {.unary = true}},
       .runs_on = "conv"});
}

}  // namespace layoutfuzz
