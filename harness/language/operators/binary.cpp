#include <cmath>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

Operator::Usage usage_of(const reference::BinaryFunction& function) {
  Operator::Usage usage{.in_place = 0,
                        .fuses = every_post_op,
                        .quantizers = {{Role::scales, 0}, {Role::scales, 1}},
                        .quantizes_floats = true};
  if (!std::isfinite(function.apply(1, 0).value)) usage.domains[1] = above_zero;
  return usage;
}

}  // namespace

void add_binary(Table& table) {
  for (const reference::BinaryFunction& function : reference::binary_functions()) {
    table.push_back({.name = std::string(function.name),
                     .family = "binary",
                     .summary = "a b: element by element, both broadcast",
                     .least_inputs = 2,
                     .most_inputs = 2,
                     .shape =
                         [](const Signature& s) {
                           Shape shape = broadcast_shape(s[0], s[1]);
                           s.expect_broadcasts(1, shape);
                           return shape;
                         },
                     .evaluate =
                         [&function](const Step&, Inputs in, const Shape& shape) {
                           return reference::binary(function, in[0], in[1], shape);
                         },
                     .traits = {.elementwise = true,
                                .broadcast = Operator::Broadcast::each,
                                .as_post_op = Operator::AsPostOp::binary,
                                .quantized_inputs = 2},
                     .usage = usage_of(function)});
  }
  table.push_back(
      {.name = "prelu",
       .summary = "x slope: x, times the broadcast slope where it is negative",
       .least_inputs = 2,
       .most_inputs = 2,
       .shape =
           [](const Signature& s) {
             s.expect_broadcasts(1, s[0]);
             return s[0];
           },
       .evaluate = [](const Step&, Inputs in, const Shape&) { return reference::prelu(in[0], in[1]); },
       .traits = {.elementwise = true,
                  .broadcast = Operator::Broadcast::to_first,
                  .as_post_op = Operator::AsPostOp::binary},
       .usage = {.most_rank = 6}});
  table.push_back(
      {.name = "select",
       .summary = "a b condition: a where the condition is not zero, and else b; all broadcast",
       .least_inputs = 3,
       .most_inputs = 3,
       .shape =
           [](const Signature& s) {
             Shape shape = broadcast_shape(broadcast_shape(s[0], s[1]), s[2]);
             s.expect_broadcasts(1, shape);
             s.expect_broadcasts(2, shape);
             return shape;
           },
       .evaluate = [](const Step&, Inputs in,
                      const Shape& shape) { return reference::select(in[0], in[1], in[2], shape); },
       .traits = {.elementwise = true,
                  .broadcast = Operator::Broadcast::each,
                  .as_post_op = Operator::AsPostOp::ternary,
                  .is_extension = true,
                  .quantized_inputs = 2},
       .usage = {.in_place = 0,
                 .fuses = every_post_op,
                 .quantizers = {{Role::scales, 0}, {Role::scales, 1}},
                 .quantizes_floats = true},
       .runs_on = "binary"});
}

}  // namespace layoutfuzz
