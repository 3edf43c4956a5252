#include <algorithm>
#include <array>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/operators/support.hpp"
#include "core/runtime/walk.hpp"

namespace layoutfuzz::core {
namespace {

struct Formula {
  const char* name;
  dnnl_alg_kind_t algorithm;
  double (*apply)(double a, double b);
};

// In the order of `Binary`.
constexpr std::array<Formula, 12> formulas{{
    {"add", dnnl_binary_add, [](double a, double b) { return a + b; }},
    {"sub", dnnl_binary_sub, [](double a, double b) { return a - b; }},
    {"mul", dnnl_binary_mul, [](double a, double b) { return a * b; }},
    {"div", dnnl_binary_div, [](double a, double b) { return a / b; }},
    {"min", dnnl_binary_min, [](double a, double b) { return std::min(a, b); }},
    {"max", dnnl_binary_max, [](double a, double b) { return std::max(a, b); }},
    {"ge", dnnl_binary_ge, [](double a, double b) { return a >= b ? 1.0 : 0.0; }},
    {"gt", dnnl_binary_gt, [](double a, double b) { return a > b ? 1.0 : 0.0; }},
    {"le", dnnl_binary_le, [](double a, double b) { return a <= b ? 1.0 : 0.0; }},
    {"lt", dnnl_binary_lt, [](double a, double b) { return a < b ? 1.0 : 0.0; }},
    {"eq", dnnl_binary_eq, [](double a, double b) { return a == b ? 1.0 : 0.0; }},
    {"ne", dnnl_binary_ne, [](double a, double b) { return a != b ? 1.0 : 0.0; }},
}};

const Formula& formula_of(Binary function) { return formulas[static_cast<std::size_t>(function)]; }

Kernel broadcasting(double (*formula)(double, double)) {
  return [=](Inputs in, const PlainOutput& out) {
    Walk left = Walk::broadcasting(in[0].shape, out.shape),
         right = Walk::broadcasting(in[1].shape, out.shape);
    for (Index i = 0, size = count(out.shape); i < size; ++i)
      out.put(i, formula(in[0][left.next()], in[1][right.next()]));
  };
}

// A second operand is laid out like the first, unless it is broadcast.
Operand second(const Array& x, int argument, const Shape& shape) {
  return {x, argument, x.size() == count(shape) ? Role::data : Role::parameter,
          with_rank(x.shape(), shape.size())};
}

}  // namespace

double apply(Binary function, double a, double b) { return formula_of(function).apply(a, b); }

dnnl_alg_kind_t algorithm_of(Binary function) { return formula_of(function).algorithm; }

Operation binary(Binary function, const Array& a, const Array& b) {
  const Formula& formula = formula_of(function);
  Shape shape = broadcast(formula.name, a.shape(), b.shape());
  if (a.size() < count(shape) && b.shape() == shape && faulty(Fault::broadcast_swaps_operands))
    return binary(function, b, a);
  // A list in braces would copy the operands, which shows in the time of a tiny add.
  std::vector<Operand> inputs;
  inputs.reserve(2);
  inputs.push_back({a, DNNL_ARG_SRC_0, Role::spread, with_rank(a.shape(), shape.size())});
  inputs.push_back(second(b, DNNL_ARG_SRC_1, shape));
  return Operation({.name = formula.name,
                    .inputs = std::move(inputs),
                    .shape = std::move(shape),
                    .kernel = broadcasting(formula.apply),
                    .recipe = Recipe{Kind::binary, formula.algorithm},
                    .in_place_input = 0});
}

Operation prelu(const Array& x, const Array& slope) {
  check_equal("prelu", "the broadcast with the slope", broadcast("prelu", x.shape(), slope.shape()),
              x.shape());
  return Operation({"prelu",
                    {{x, DNNL_ARG_SRC}, second(slope, DNNL_ARG_WEIGHTS, x.shape())},
                    x.shape(),
                    broadcasting([](double a, double b) { return a > 0 ? a : a * b; }),
                    Recipe{Kind::prelu}});
}

}  // namespace layoutfuzz::core
