#include <algorithm>
#include <array>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/operators/support.hpp"
#include "core/runtime/walk.hpp"

namespace layoutfuzz::core {
namespace {

struct BinaryFormula {
  Binary function;
  const char* name;
  const char* algorithm;
  double (*apply)(double a, double b);
};

constexpr std::array<BinaryFormula, 12> binary_formulas{{
    {Binary::add, "add", "binary_add", [](double a, double b) { return a + b; }},
    {Binary::sub, "sub", "binary_sub", [](double a, double b) { return a - b; }},
    {Binary::mul, "mul", "binary_mul", [](double a, double b) { return a * b; }},
    {Binary::div, "div", "binary_div", [](double a, double b) { return a / b; }},
    {Binary::min, "min", "binary_min", [](double a, double b) { return std::min(a, b); }},
    {Binary::max, "max", "binary_max", [](double a, double b) { return std::max(a, b); }},
    {Binary::ge, "ge", "binary_ge", [](double a, double b) { return a >= b ? 1.0 : 0.0; }},
    {Binary::gt, "gt", "binary_gt", [](double a, double b) { return a > b ? 1.0 : 0.0; }},
    {Binary::le, "le", "binary_le", [](double a, double b) { return a <= b ? 1.0 : 0.0; }},
    {Binary::lt, "lt", "binary_lt", [](double a, double b) { return a < b ? 1.0 : 0.0; }},
    {Binary::eq, "eq", "binary_eq", [](double a, double b) { return a == b ? 1.0 : 0.0; }},
    {Binary::ne, "ne", "binary_ne", [](double a, double b) { return a != b ? 1.0 : 0.0; }},
}};

const BinaryFormula& formula_of(Binary function) { return row_of(binary_formulas, function); }

Kernel broadcasting(double (*formula)(double, double)) {
  return [=](Inputs in, const PlainOutput& out) {
    Walk left = Walk::broadcasting(in[0].shape, out.shape),
         right = Walk::broadcasting(in[1].shape, out.shape);
    for (Index i = 0, size = count(out.shape); i < size; ++i)
      out.put(i, formula(in[0][left.next()], in[1][right.next()]));
  };
}

Operand of_rank(const Array& x, Role role, std::size_t rank) {
  return {x, role, x.rank() == rank ? std::nullopt : std::optional(with_rank(x.shape(), rank))};
}

// A second operand is laid out like the first, unless it is broadcast.
Operand second(const Array& x, const Shape& shape) {
  return of_rank(x, x.size() == count(shape) ? Role::data : Role::parameter, shape.size());
}

// Gives `dy` to one input where the condition holds, and to the other elsewhere.
void give_either(Backward& b, const Array& condition) {
  b.give(0, select(b.dy(), b.number(0), condition));
  b.give(1, select(b.number(0), b.dy(), condition));
}

void derive_binary(Binary function, Backward& b) {
  switch (function) {
    case Binary::add:
    case Binary::sub:
      b.give(0, copy(b.dy()));
      return b.give(1, copy(b.dy(), function == Binary::add ? 1 : -1));
    case Binary::mul:
      b.give(0, binary(Binary::mul, b.dy(), b.in(1)));
      return b.give(1, binary(Binary::mul, b.dy(), b.in(0)));
    case Binary::div: {
      const Array share = b.run(binary(Binary::div, b.dy(), b.in(1)));
      b.give(0, copy(share));
      return b.give(1,
                    binary(Binary::mul, share, b.in(0)).then(Binary::div, b.in(1)).then({Unary::linear, -1}));
    }
    case Binary::min:
    case Binary::max:
      return give_either(b,
                         b.run(binary(function == Binary::min ? Binary::le : Binary::ge, b.in(0), b.in(1))));
    default:
      return is_flat(b);
  }
}

void derive_prelu(Backward& b) {
  const Array is_above = b.run(binary(Binary::gt, b.in(0), b.number(0)));
  b.give(0, select(b.dy(), b.run(binary(Binary::mul, b.dy(), b.in(1))), is_above));
  b.give(1, select(b.number(0), b.run(binary(Binary::mul, b.dy(), b.in(0))), is_above));
}

}  // namespace

const char* algorithm_of(Binary function) { return formula_of(function).algorithm; }

Operation binary(Binary function, const Array& a, const Array& b) {
  const BinaryFormula& formula = formula_of(function);
  Shape shape = broadcast(formula.name, a.shape(), b.shape());
  if (a.size() < count(shape) && b.shape() == shape && faulty(Fault::broadcast_swaps_operands))
    return binary(function, b, a);
  // A list in braces would copy the operands, which shows in the time of a tiny add.
  std::vector<Operand> inputs;
  inputs.reserve(2);
  inputs.push_back(of_rank(a, Role::spread, shape.size()));
  inputs.push_back(second(b, shape));
  return Operation({.name = formula.name,
                    .inputs = std::move(inputs),
                    .shape = std::move(shape),
                    .kernel = broadcasting(formula.apply),
                    .recipe = Recipe("binary", formula.algorithm),
                    .in_place_input = 0,
                    .derivative = [function](Backward& backward) { derive_binary(function, backward); }});
}

Operation prelu(const Array& x, const Array& slope) {
  check_equal("prelu", "the broadcast with the slope", broadcast("prelu", x.shape(), slope.shape()),
              x.shape());
  return differentiable({"prelu",
                         {{x}, second(slope, x.shape())},
                         x.shape(),
                         broadcasting([](double a, double b) { return a > 0 ? a : a * b; }),
                         Recipe("prelu")},
                        derive_prelu);
}

Operation prelu_grad(const Array& x, const Array& slope, const Array& dy) {
  const char* name = "prelu_grad";
  check_equal(name, "the broadcast with the slope", broadcast(name, x.shape(), slope.shape()), x.shape());
  check_equal(name, "dy", dy.shape(), x.shape());
  const auto of_data = [](Inputs in, const PlainOutput& out) {
    Walk walk = Walk::broadcasting(in[1].shape, out.shape);
    for (Index i = 0, size = count(out.shape); i < size; ++i) {
      const double below = in[1][walk.next()];
      out.put(i, in[2][i] * (in[0][i] > 0 ? 1 : below));
    }
  };
  const auto of_slope = [](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& totals) {
      Walk walk = Walk::broadcasting(out.shape, in[0].shape);
      for (Index i = 0, size = count(in[0].shape); i < size; ++i)
        totals[walk.next()] += in[2][i] * std::min(in[0][i], 0.0);
    });
  };
  // The primitive wants the slope's gradient in the rank of the data.
  const Definition all{.name = name,
                       .inputs = {{x}, second(slope, x.shape()), {dy}},
                       .recipe = slope.rank() == x.rank() ? std::optional(Recipe(name)) : std::nullopt,
                       .results = {{x.shape(), of_data}, {slope.shape(), of_slope}}};
  return Operation(all.wanting(1));
}

Operation select(const Array& a, const Array& b, const Array& condition) {
  const Shape shape = broadcast("select", broadcast("select", a.shape(), b.shape()), condition.shape());
  const auto kernel = [](Inputs in, const PlainOutput& out) {
    std::vector<Walk> walks;
    for (const PlainInput& input : in) walks.push_back(Walk::broadcasting(input.shape, out.shape));
    for (Index i = 0, size = count(out.shape); i < size; ++i) {
      const double first = in[0][walks[0].next()], other = in[1][walks[1].next()];
      out.put(i, in[2][walks[2].next()] != 0 ? first : other);
    }
  };
  return Operation({.name = "select",
                    .inputs = {{a, Role::spread}, second(b, shape), {condition, Role::spread, shape, true}},
                    .shape = shape,
                    .kernel = kernel,
                    .recipe = Recipe("select", "binary_select"),
                    .in_place_input = 0,
                    .derivative = [](Backward& backward) { give_either(backward, backward.in(2)); }});
}

Binary binary_named(std::string_view name) { return function_named(binary_formulas, name); }

void add_binary(Registry& registry) {
  registry["binary"] = [](const Given& g) { return binary(binary_named(g.name), g.in[0], g.in[1]); };
  registry["select"] = [](const Given& g) { return select(g.in[0], g.in[1], g.in[2]); };
  registry["prelu_grad"] = [](const Given& g) { return prelu_grad(g.in[0], g.in[1], g.in[2]); };
  registry["prelu"] = [](const Given& g) { return prelu(g.in[0], g.in[1]); };
}

}  // namespace layoutfuzz::core
