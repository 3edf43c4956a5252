#include <algorithm>
#include <array>
#include <cmath>

#include "core/faults/faults.hpp"
#include "core/operators/support.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

using Function = double (*)(double x, double alpha, double beta);

struct Formula {
  Unary function;
  const char* name;
  const char* algorithm;
  Function value;
  Function slope;
};

double logistic(double x) { return x >= 0 ? 1 / (1 + std::exp(-x)) : std::exp(x) / (1 + std::exp(x)); }
double log_one_plus_exp(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }
double gaussian_cdf(double x) { return std::erfc(-x * M_SQRT1_2) / 2; }
double sech_squared(double x) { return 1 / (std::cosh(x) * std::cosh(x)); }

constexpr double root_two_over_pi = M_2_SQRTPI * M_SQRT1_2;
double gelu_argument(double x) { return root_two_over_pi * (x + 0.044715 * x * x * x); }

using D = double;
constexpr auto formulas = std::to_array<Formula>({
    {Unary::relu, "relu", "eltwise_relu", [](D x, D a, D) { return x > 0 ? x : a * x; },
     [](D x, D a, D) { return x > 0 ? 1 : a; }},
    {Unary::linear, "linear", "eltwise_linear", [](D x, D a, D b) { return a * x + b; },
     [](D, D a, D) { return a; }},
    {Unary::clip, "clip", "eltwise_clip", [](D x, D a, D b) { return std::clamp(x, a, b); },
     [](D x, D a, D b) { return a < x && x <= b ? 1.0 : 0.0; }},
    {Unary::abs, "abs", "eltwise_abs", [](D x, D, D) { return std::fabs(x); },
     [](D x, D, D) { return x == 0 ? 0 : std::copysign(1.0, x); }},
    {Unary::square, "square", "eltwise_square", [](D x, D, D) { return x * x; },
     [](D x, D, D) { return x + x; }},
    {Unary::sqrt, "sqrt", "eltwise_sqrt", [](D x, D, D) { return std::sqrt(x); },
     [](D x, D, D) { return 0.5 / std::sqrt(x); }},
    {Unary::exp, "exp", "eltwise_exp", [](D x, D, D) { return std::exp(x); },
     [](D x, D, D) { return std::exp(x); }},
    {Unary::log, "log", "eltwise_log", [](D x, D, D) { return std::log(x); },
     [](D x, D, D) { return 1 / x; }},
    {Unary::tanh, "tanh", "eltwise_tanh", [](D x, D, D) { return std::tanh(x); },
     [](D x, D, D) { return sech_squared(x); }},
    {Unary::sigmoid, "sigmoid", "eltwise_logistic", [](D x, D, D) { return logistic(x); },
     [](D x, D, D) { return logistic(x) * logistic(-x); }},
    {Unary::elu, "elu", "eltwise_elu", [](D x, D a, D) { return x > 0 ? x : a * std::expm1(x); },
     [](D x, D a, D) { return x > 0 ? 1 : a * std::exp(x); }},
    {Unary::gelu, "gelu", "eltwise_gelu_erf", [](D x, D, D) { return x * gaussian_cdf(x); },
     [](D x, D, D) { return gaussian_cdf(x) + x * root_two_over_pi / 2 * std::exp(-x * x / 2); }},
    {Unary::gelu_tanh, "gelu_tanh", "eltwise_gelu_tanh",
     [](D x, D, D) { return x * logistic(2 * gelu_argument(x)); },
     [](D x, D, D) {
       return logistic(2 * gelu_argument(x)) +
              x / 2 * sech_squared(gelu_argument(x)) * root_two_over_pi * (1 + 3 * 0.044715 * x * x);
     }},
    {Unary::swish, "swish", "eltwise_swish", [](D x, D a, D) { return x * logistic(a * x); },
     [](D x, D a, D) { return logistic(a * x) * (1 + a * x * logistic(-a * x)); }},
    {Unary::hardswish, "hardswish", "eltwise_hardswish",
     [](D x, D, D) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; },
     [](D x, D, D) { return std::fabs(x) < 3 ? x / 3 + 0.5 : std::clamp(x, 0.0, 1.0); }},
    {Unary::soft_relu, "soft_relu", "eltwise_soft_relu", [](D x, D, D) { return log_one_plus_exp(x); },
     [](D x, D, D) { return logistic(x); }},
    {Unary::mish, "mish", "eltwise_mish", [](D x, D, D) { return x * std::tanh(log_one_plus_exp(x)); },
     [](D x, D, D) {
       return std::tanh(log_one_plus_exp(x)) + x * logistic(x) * sech_squared(log_one_plus_exp(x));
     }},
    {Unary::round, "round", "eltwise_round", [](D x, D, D) { return std::nearbyint(x); }, nullptr},
    {Unary::pow, "pow", "eltwise_pow", [](D x, D a, D b) { return a * std::pow(x, b); },
     [](D x, D a, D b) { return b == 0 ? 0 : a * b * std::pow(x, b - 1); }},
    {Unary::hardsigmoid, "hardsigmoid", "eltwise_hardsigmoid",
     [](D x, D a, D b) { return std::clamp(a * x + b, 0.0, 1.0); },
     [](D x, D a, D b) { return a * x + b > 0 && a * x + b < 1 ? a : 0; }},
});

const Formula& formula_of(Unary function) { return row_of(formulas, function); }

Recipe recipe_of(std::string_view kind, Activation activation) {
  return Recipe(kind, algorithm_of(activation.function),
                {{"alpha", activation.alpha}, {"beta", activation.beta}});
}

Activation activation_of(const Given& g) {
  return {unary_named(g.name.substr(0, g.name.find("_grad"))), g.real("alpha"), g.real("beta")};
}

}  // namespace

void check(Activation activation) {
  if (activation.function == Unary::clip && activation.alpha > activation.beta) {
    throw Error("clip", "alpha " + std::to_string(activation.alpha) + " is above beta " +
                            std::to_string(activation.beta));
  }
}

const char* algorithm_of(Unary function) { return formula_of(function).algorithm; }

Operation eltwise(Activation activation, const Array& x) {
  check(activation);
  const auto kernel = [=, value = formula_of(activation.function).value](Inputs in, const PlainOutput& out) {
    for (Index i = 0, size = count(out.shape); i < size; ++i)
      out.put(i, value(in[0][i], activation.alpha, activation.beta));
  };
  return Operation({.name = formula_of(activation.function).name,
                    .inputs = {{x}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = recipe_of("eltwise", activation),
                    .in_place_input = 0,
                    .derivative = [=](Backward& b) {
                      if (activation.function != Unary::round)
                        b.give(0, eltwise_grad(activation, b.in(0), b.dy()));
                    }});
}

Operation eltwise_grad(Activation activation, const Array& x, const Array& dy) {
  check(activation);
  const Formula& formula = formula_of(activation.function);
  const std::string name = formula.name + std::string("_grad");
  if (formula.slope == nullptr) throw Error(name, "the function has no derivative");
  check_equal(name, "dy", dy.shape(), x.shape());
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for (Index i = 0, size = count(out.shape); i < size; ++i)
      out.put(i, in[1][i] * formula.slope(in[0][i], activation.alpha, activation.beta));
  };
  const Array at =
      !x.view().storage->slot && faulty(Fault::gradient_from_output) ? eltwise(activation, x).result() : x;
  return Operation({.name = name,
                    .inputs = {{at}, {dy}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = recipe_of("eltwise_grad", activation),
                    .in_place_input = 1});
}

Unary unary_named(std::string_view name) { return function_named(formulas, name); }

void add_eltwise(Registry& registry) {
  registry["eltwise"] = [](const Given& g) { return eltwise(activation_of(g), g.in[0]); };
  registry["eltwise_grad"] = [](const Given& g) { return eltwise_grad(activation_of(g), g.in[0], g.in[1]); };
}

}  // namespace layoutfuzz::core
