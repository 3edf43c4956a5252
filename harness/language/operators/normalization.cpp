#include <algorithm>
#include <cmath>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

Index axis_of(const Step& step, const Shape& shape) { return Signature{step, {shape}}.axis(); }

using Operands = std::vector<Operator::Operand>;

// `x`, and then a scale and a shift, of which a step may have either.
Operands with_scale_and_shift(bool as_pair = true) {
  return {{"x"}, {"scale", true, as_pair}, {"shift", true}};
}

// `statistics` is the shape of a mean and of a variance. A scale and a shift have an element for each index
// of `axis`, which counts from the end if it is negative.
Shape normalized_shape(const Signature& s, Index axis, const std::optional<Shape>& statistics = {}) {
  s.expect_rank(0, 2, 5);
  if (s.step.real("epsilon") < 0) s.fail("epsilon is negative");
  const Shape parameter{s[0][axis < 0 ? s.rank(0) + axis : axis]};
  for (std::size_t input = 1; input < s.shapes.size(); ++input) {
    const std::string& name = s.step.op->operands[s.step.place_of_input(input)].name;
    s.expect(input, name == "dy"                         ? s[0]
                    : name == "scale" || name == "shift" ? parameter
                                                         : statistics.value_or(parameter));
  }
  return s[0];
}

reference::Normalization given(const Step& step, Inputs in) {
  const auto named = [&](const char* name) -> const reference::Tensor* {
    const Operands& operands = step.op->operands;
    const auto input =
        step.input_at(std::ranges::find(operands, name, &Operator::Operand::name) - operands.begin());
    return input ? &in[*input] : nullptr;
  };
  return {named("scale"), named("shift"), named("mean"), named("variance"), step.real("epsilon")};
}

bool is_within(const Step& step) { return step.word("mode") == "within"; }

// oneDNN calls the first of these the scale of the source, but applies it to the result.
std::vector<Operator::Quantizer> result_scales() {
  return {{Role::output_scales, of_result}, {Role::scales, of_result}};
}

void add_softmax(Table& table, const std::string& name, bool logarithm) {
  const Key axis = Key::integer("axis", std::nullopt);
  table.push_back({.name = name,
                   .family = "softmax",
                   .summary = "x: along an axis, by default the last",
                   .keys = {axis, accumulation_key()},
                   .shape = along_axis,
                   .evaluate =
                       [=](const Step& step, Inputs in, const Shape& shape) {
                         return reference::softmax(in[0], axis_of(step, shape), logarithm);
                       },
                   .traits = {.quantized_result = true},
                   .usage = {.least_rank = 1,
                             .types = Types::mostly_floats,
                             .in_place = 0,
                             .may_fuse = {.unary = true, .binary = true},
                             .quantizers = result_scales()}});
  table.push_back(
      {.name = name + "_grad",
       .family = "softmax_grad",
       .summary = "y dy: the gradient, from the forward result",
       .least_inputs = 2,
       .most_inputs = 2,
       .keys = {axis},
       .shape = along_axis,
       .evaluate =
           [=](const Step& step, Inputs in, const Shape& shape) {
             return reference::softmax_grad(in[0], in[1], axis_of(step, shape), logarithm);
           },
       .traits = {.finite_only = true},
       .usage = {.least_rank = 1, .types = Types::floats, .domains = {{0, {-9, 3}}}, .in_place = 1}});
}

}  // namespace

void add_normalization(Table& table) {
  add_softmax(table, "softmax", false);
  add_softmax(table, "log_softmax", true);
  table.push_back(
      {.name = "safe_softmax",
       .summary = "x: a softmax that gives zeros where all its elements are minus infinity",
       .keys = {Key::integer("axis", std::nullopt)},
       .shape = along_axis,
       .evaluate = [](const Step& step, Inputs in,
                      const Shape& shape) { return reference::safe_softmax(in[0], axis_of(step, shape)); },
       .traits = {.is_extension = true},
       .usage = {.least_rank = 1, .types = Types::floats}});
  const Key epsilon = Key::number("epsilon", 1e-5).usually({1e-5, 1e-5, 1e-5, 0.001, 0.5, 1});
  table.push_back(
      {.name = "batch_norm",
       .summary = "x [scale] [shift] [mean variance]: normalized in each channel",
       .most_inputs = 5,
       .operands = {{"x"}, {"scale", true, true}, {"shift", true}, {"mean", true}, {"variance", true}},
       .keys = {epsilon, Key::word("relu", {"post_op", "flag"}).mode()},
       .shape =
           [](const Signature& s) {
             if (s.step.input_at(3).has_value() != s.step.input_at(4).has_value())
               s.fail("a mean comes with a variance");
             return normalized_shape(s, 1);
           },
       .evaluate = [](const Step& step, Inputs in,
                      const Shape&) { return reference::batch_norm(in[0], given(step, in)); },
       .traits = {.finite_only = true},
       .usage = {.least_rank = 2,
                 .most_rank = 5,
                 .types = Types::mostly_floats,
                 .data_inputs = 1,
                 .domains = {{4, above_zero}},
                 .in_place = 0,
                 .may_fuse = {.unary = true}}});
  const Operator gradient{
      .name = "batch_norm_grad",
      .family = "batch_norm_grad",
      .summary = "x dy [scale] mean variance: the gradients of x, the scale and the shift, in training",
      .least_inputs = 5,
      .most_inputs = 5,
      .operands = {{"x"}, {"dy"}, {"scale", true}, {"mean"}, {"variance"}},
      .results = 3,
      .keys = {epsilon},
      .shape =
          [](const Signature& s) {
            const Shape x = normalized_shape(s, 1);
            return std::vector<Shape>{x, {x[1]}, {x[1]}};
          },
      .evaluate = [](const Step& step, Inputs in,
                     const Shape&) { return reference::batch_norm_grad(in[0], in[1], given(step, in)); },
      .traits = {.finite_only = true},
      .usage = {.least_rank = 2,
                .most_rank = 5,
                .types = Types::floats,
                .data_inputs = 2,
                .domains = {{4, above_zero}},
                .in_place = 1}};
  table.push_back(gradient);
  for (const auto& [place, of] : {std::pair{1, "scale"}, {2, "shift"}}) {
    Operator& alone = table.emplace_back(gradient);
    alone.name += std::string("_") + of;
    alone.summary = std::string("x dy [scale] mean variance: that of the ") + of + " alone";
    alone.results = 1;
    alone.first_result = place;
    alone.usage.in_place = -1;
  }
  Operator& rectified = table.emplace_back(gradient);
  rectified.name = "batch_norm_relu_grad";
  rectified.summary = "x dy [scale] mean variance [shift]: the same, through a ReLU after it";
  rectified.operands.push_back({"shift", true});
  rectified.most_inputs = 6;
  rectified.evaluate = [](const Step& step, Inputs in, const Shape&) {
    return reference::batch_norm_relu_grad(in[0], in[1], given(step, in));
  };
  rectified.traits.is_extension = true;
  table.push_back({.name = "layer_norm",
                   .summary = "x [scale] [shift]: normalized along the last axis",
                   .most_inputs = 3,
                   .operands = with_scale_and_shift(),
                   .keys = {epsilon},
                   .shape = [](const Signature& s) { return normalized_shape(s, -1); },
                   .evaluate = [](const Step& step, Inputs in,
                                  const Shape&) { return reference::layer_norm(in[0], given(step, in)); },
                   .traits = {.finite_only = true, .quantized_result = true},
                   .usage = {.least_rank = 2,
                             .most_rank = 5,
                             .types = Types::mostly_floats,
                             .data_inputs = 1,
                             .in_place = 0,
                             .may_fuse = {.unary = true, .binary = true},
                             .quantizers = result_scales(),
                             .narrow_parameters = true}});
  table.push_back({.name = "group_norm",
                   .summary = "x [scale] [shift]: normalized in each group of channels of each image",
                   .most_inputs = 3,
                   .operands = with_scale_and_shift(),
                   .keys = {Key::integer("groups", 1, 1), epsilon},
                   .shape =
                       [](const Signature& s) {
                         Shape shape = normalized_shape(s, 1);
                         if (shape[1] % s.step.integer("groups") != 0)
                           s.fail("the groups do not divide the channels of " + print(shape));
                         return shape;
                       },
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape&) {
                         return reference::group_norm(in[0], step.integer("groups"), given(step, in));
                       },
                   .traits = {.finite_only = true, .is_extension = true, .quantized_result = true},
                   .usage = {.least_rank = 2,
                             .most_rank = 5,
                             .types = Types::mostly_floats,
                             .data_inputs = 1,
                             .in_place = 0,
                             .fuses = {.unary = true, .binary = true},
                             .quantizers = result_scales()}});
  table.push_back(
      {.name = "lrn",
       .summary = "x: local response normalization",
       .keys = {Key::word("mode", {"across", "within"}),
                Key::integer("size", 5, 1).usually({1, 1, 2, 3, 3, 3, 3, 3, 4, 5, 5, 5, 5, 5, 5, 5, 5, 7, 7}),
                Key::number("alpha", 1e-4).usually({1e-4, 0.01, 0.5}),
                Key::number("beta", 0.75).usually({0.75, 0.75, 0.75, 0.5, 1}),
                Key::number("k", 1).usually({1, 1, 2})},
       .shape =
           [](const Signature& s) {
             s.expect_rank(0, is_within(s.step) ? 3 : 2, 5);
             if (s.step.integer("size") > 1 << 10) s.fail("size is above the limit of 1024");
             return s[0];
           },
       .evaluate =
           [](const Step& step, Inputs in, const Shape&) {
             return reference::lrn(in[0], is_within(step), step.integer("size"), step.real("alpha"),
                                   step.real("beta"), step.real("k"));
           },
       .cost =
           [](const Signature& s) {
             return 8 + std::pow(s.step.real("size"), is_within(s.step) ? s.rank(0) - 2 : 1);
           },
       .traits = {.finite_only = true},
       .usage = {.least_rank = 2, .most_rank = 5, .types = Types::floats}});
  Operator rms =
      *std::find_if(table.begin(), table.end(), [](const Operator& op) { return op.name == "layer_norm"; });
  rms.name = "rms_norm";
  rms.summary = "x [scale] [shift]: divided by the root mean square of the last axis";
  rms.operands = with_scale_and_shift(false);
  rms.evaluate = [](const Step& step, Inputs in, const Shape&) {
    return reference::rms_norm(in[0], given(step, in));
  };
  rms.traits.is_extension = true;
  rms.runs_on = "layer_norm";
  table.push_back(std::move(rms));
  Operator& of_layers = table.emplace_back(gradient);
  of_layers.name = of_layers.family = "layer_norm_grad";
  of_layers.shape = [](const Signature& s) {
    s.expect_rank(0, 2, 5);
    const Shape x = normalized_shape(s, -1, Shape(s[0].begin(), s[0].end() - 1));
    return std::vector<Shape>{x, {x.back()}, {x.back()}};
  };
  of_layers.evaluate = [](const Step& step, Inputs in, const Shape&) {
    return reference::layer_norm_grad(in[0], in[1], given(step, in));
  };
  of_layers.traits.is_extension = true;
}

}  // namespace layoutfuzz
