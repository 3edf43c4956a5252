#include <cmath>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

Operator::Usage usage_of(const reference::BinaryFunction& function) {
  Operator::Usage usage{.in_place = 0, .fuses = every_post_op};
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
                                .as_post_op = Operator::AsPostOp::binary},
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
       .traits = {.elementwise = true, .broadcast = Operator::Broadcast::to_first},
       .usage = {.most_rank = 6}});
}

}  // namespace layoutfuzz
