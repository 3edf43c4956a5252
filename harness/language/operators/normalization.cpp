#include <algorithm>
#include <cmath>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

using reference::NormGradient;

Index axis_of(const Step& step, const Shape& shape) { return Signature{step, {shape}}.axis(); }

// Inputs from `first` on have one element for each index of `axis`.
Shape normalized_shape(const Signature& s, std::size_t first, Index axis) {
  s.expect_rank(0, 2, 5);
  if (s.step.real("epsilon") < 0) s.fail("epsilon is negative");
  for (std::size_t input = 1; input < s.shapes.size(); ++input)
    s.expect(input, input < first ? s[0] : Shape{s[0][axis]});
  return s[0];
}

Shape in_pairs(const Signature& s, Index axis) {
  if (s.shapes.size() % 2 == 0) s.fail("a scale comes with a shift, and a mean with a variance");
  return normalized_shape(s, 1, axis);
}

reference::Normalization given(const Step& step, Inputs in) {
  return {optional_input(in, 1), optional_input(in, 2), optional_input(in, 3), optional_input(in, 4),
          step.real("epsilon")};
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
  const Key epsilon = Key::number("epsilon", 1e-5).usually({1e-5, 1e-5, 1e-5, 0.001, 0.5, 1});
  table.push_back({.name = "batch_norm",
                   .summary = "x [scale shift [mean variance]]: normalized in each channel",
                   .most_inputs = 5,
                   .keys = {epsilon},
                   .shape = [](const Signature& s) { return in_pairs(s, 1); },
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
  for (const auto& [suffix, gradient] : {std::pair{"", NormGradient::data},
                                         {"_scale", NormGradient::scale},
                                         {"_shift", NormGradient::shift}}) {
    table.push_back({.name = std::string("batch_norm_grad") + suffix,
                     .family = "batch_norm_grad",
                     .summary = "x dy scale mean variance: a gradient in training",
                     .least_inputs = 5,
                     .most_inputs = 5,
                     .keys = {epsilon},
                     .shape =
                         [of = gradient](const Signature& s) {
                           const Shape shape = normalized_shape(s, 2, 1);
                           return of == NormGradient::data ? shape : Shape{shape[1]};
                         },
                     .evaluate =
                         [of = gradient](const Step& step, Inputs in, const Shape&) {
                           return reference::batch_norm_grad(
                               in[0], in[1], {&in[2], nullptr, &in[3], &in[4], step.real("epsilon")}, of);
                         },
                     .traits = {.finite_only = true},
                     .usage = {.least_rank = 2,
                               .most_rank = 5,
                               .types = Types::floats,
                               .data_inputs = 2,
                               .domains = {{4, above_zero}},
                               .in_place = gradient == NormGradient::data ? 1 : -1}});
  }
  table.push_back({.name = "layer_norm",
                   .summary = "x [scale shift]: normalized along the last axis",
                   .most_inputs = 3,
                   .keys = {epsilon},
                   .shape = [](const Signature& s) { return in_pairs(s, s.rank(0) - 1); },
                   .evaluate = [](const Step& step, Inputs in,
                                  const Shape&) { return reference::layer_norm(in[0], given(step, in)); },
                   .traits = {.finite_only = true, .quantized_result = true},
                   .usage = {.least_rank = 2,
                             .most_rank = 5,
                             .types = Types::mostly_floats,
                             .data_inputs = 1,
                             .in_place = 0,
                             .may_fuse = {.unary = true, .binary = true},
                             .quantizers = result_scales()}});
  table.push_back({.name = "group_norm",
                   .summary = "x [scale shift]: normalized in each group of channels of each image",
                   .most_inputs = 3,
                   .keys = {Key::integer("groups", 1, 1), epsilon},
                   .shape =
                       [](const Signature& s) {
                         Shape shape = in_pairs(s, 1);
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
  rms.summary = "x [scale [shift]]: divided by the root mean square of the last axis";
  rms.shape = [](const Signature& s) { return normalized_shape(s, 1, s.rank(0) - 1); };
  rms.evaluate = [](const Step& step, Inputs in, const Shape&) {
    return reference::rms_norm(in[0], given(step, in));
  };
  rms.traits.is_extension = true;
  table.push_back(std::move(rms));
}

}  // namespace layoutfuzz
