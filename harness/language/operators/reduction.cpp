#include <fmt/core.h>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

Shape sum_shape(const Signature& s) {
  const std::size_t scales = s.step.value("scales").numbers.size();
  if (s.step.has("scales") && scales != s.shapes.size())
    s.fail(fmt::format("{} inputs have {} scales", s.shapes.size(), scales));
  for (std::size_t term = 1; term < s.shapes.size(); ++term) s.expect(term, s[0]);
  return s[0];
}

reference::Result evaluate_sum(const Step& step, Inputs in, const Shape& /*shape*/) {
  std::vector<double> scales = step.value("scales").numbers;
  scales.resize(in.size(), 1);
  for (double& scale : scales) scale = static_cast<float>(scale);
  return reference::sum(in, scales);
}

Shape reduce_shape(const Signature& s) {
  Shape shape = s[0];
  for (const Index axis : s.step.integers("axes")) {
    if (axis >= s.rank(0))
      s.fail(fmt::format("'{}' has shape {}, and no axis {}", s.step.inputs[0], print(s[0]), axis));
    if (shape[axis] == 0 && s.step.word("mode") != "sum")
      s.fail(fmt::format("axis {} of {} is empty, so it has no {}", axis, print(s[0]), s.step.word("mode")));
    shape[axis] = 1;
  }
  return shape;
}

}  // namespace

void add_reduction(Table& table) {
  table.push_back({.name = "sum",
                   .summary = "a b ...: the sum of arrays of one shape, each times its scale",
                   .most_inputs = max_steps,
                   .keys = {Key{"scales", Key::Type::numbers}},
                   .shape = sum_shape,
                   .evaluate = evaluate_sum,
                   .traits = {.elementwise = true},
                   .usage = {.in_place = 0}});
  table.push_back({.name = "cumsum",
                   .summary = "x: running totals along an axis",
                   .keys = {Key::integer("axis", 0)},
                   .shape = along_axis,
                   .evaluate = [](const Step& step, Inputs in,
                                  const Shape&) { return reference::cumsum(in[0], step.integer("axis")); },
                   .usage = {.least_rank = 1}});
  table.push_back(
      {.name = "reduce",
       .summary = "x: the sum, mean, min or max over some axes, which stay as 1",
       .keys = {Key::word("mode", {"sum", "mean", "min", "max"}), Key{"axes", Key::Type::integers}.needed()},
       .shape = reduce_shape,
       .evaluate =
           [](const Step& step, Inputs in, const Shape& shape) {
             return reference::reduce(in[0], static_cast<reference::Reduction>(step.choice("mode")), shape);
           },
       .usage = {.least_rank = 1, .fuses = every_post_op}});
}

}  // namespace layoutfuzz
