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
    if (shape[axis] == 0 && s.step.op->name == "reduce" && s.step.word("mode") != "sum")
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
  Operator more = table.back();
  more.family = more.name;
  more.traits = {.finite_only = true, .is_extension = true};
  more.name = "reduce_product";
  more.summary = "x: the product over some axes, which stay as 1";
  more.keys.erase(more.keys.begin());
  more.evaluate = [](const Step&, Inputs in, const Shape& shape) {
    return reference::reduce_product(in[0], shape);
  };
  more.usage.domains = {{0, {-2, 3}}};
  table.push_back(more);
  more.name = "reduce_norm";
  more.summary = "x: the Lp norm over some axes, or its p-th power";
  more.keys.insert(
      more.keys.end(),
      {Key::word("mode", {"lp_sum", "lp_max", "lp_power_p_sum", "lp_power_p_max"}),
       Key::number("p", 2).usually({1, 2, 2, 3, 1.5}), Key::number("eps", 0).usually({0, 1e-5, 0.5, 100})});
  more.shape = [](const Signature& s) {
    if (s.step.real("p") < 1) s.fail("p is below 1");
    if (s.step.real("eps") < 0) s.fail("eps is negative");
    return reduce_shape(s);
  };
  more.evaluate = [](const Step& step, Inputs in, const Shape& shape) {
    const std::string& mode = step.word("mode");
    return reference::reduce_norm(
        in[0], {step.real("p"), step.real("eps"), mode.ends_with("sum"), !mode.starts_with("lp_power")},
        shape);
  };
  more.usage.domains = {};
  more.usage.types = Types::floats;
  table.push_back(more);
}

}  // namespace layoutfuzz
