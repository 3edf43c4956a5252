#include <algorithm>
#include <array>
#include <cmath>

#include "core/faults/faults.hpp"
#include "core/operators/support.hpp"

namespace layoutfuzz::core {
namespace {

using Function = double (*)(double x, double alpha, double beta);

struct Formula {
  const char* name;
  dnnl_alg_kind_t algorithm;
  Function value;
  Function slope;
};

double logistic(double x) { return x >= 0 ? 1 / (1 + std::exp(-x)) : std::exp(x) / (1 + std::exp(x)); }
double log_one_plus_exp(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }
double gaussian_cdf(double x) { return std::erfc(-x * M_SQRT1_2) / 2; }
double sech_squared(double x) { return 1 / (std::cosh(x) * std::cosh(x)); }

constexpr double root_two_over_pi = M_2_SQRTPI * M_SQRT1_2;
double gelu_argument(double x) { return root_two_over_pi * (x + 0.044715 * x * x * x); }

// In the order of `Unary`.
using D = double;
constexpr std::array<Formula, 18> formulas{{
    {"relu", dnnl_eltwise_relu, [](D x, D a, D) { return x > 0 ? x : a * x; },
     [](D x, D a, D) { return x > 0 ? 1 : a; }},
    {"linear", dnnl_eltwise_linear, [](D x, D a, D b) { return a * x + b; }, [](D, D a, D) { return a; }},
    {"clip", dnnl_eltwise_clip, [](D x, D a, D b) { return std::clamp(x, a, b); },
     [](D x, D a, D b) { return a < x && x <= b ? 1.0 : 0.0; }},
    {"abs", dnnl_eltwise_abs, [](D x, D, D) { return std::fabs(x); },
     [](D x, D, D) { return x == 0 ? 0 : std::copysign(1.0, x); }},
    {"square", dnnl_eltwise_square, [](D x, D, D) { return x * x; }, [](D x, D, D) { return x + x; }},
    {"sqrt", dnnl_eltwise_sqrt, [](D x, D, D) { return std::sqrt(x); },
     [](D x, D, D) { return 0.5 / std::sqrt(x); }},
    {"exp", dnnl_eltwise_exp, [](D x, D, D) { return std::exp(x); }, [](D x, D, D) { return std::exp(x); }},
    {"log", dnnl_eltwise_log, [](D x, D, D) { return std::log(x); }, [](D x, D, D) { return 1 / x; }},
    {"tanh", dnnl_eltwise_tanh, [](D x, D, D) { return std::tanh(x); },
     [](D x, D, D) { return sech_squared(x); }},
    {"sigmoid", dnnl_eltwise_logistic, [](D x, D, D) { return logistic(x); },
     [](D x, D, D) { return logistic(x) * logistic(-x); }},
    {"elu", dnnl_eltwise_elu, [](D x, D a, D) { return x > 0 ? x : a * std::expm1(x); },
     [](D x, D a, D) { return x > 0 ? 1 : a * std::exp(x); }},
    {"gelu", dnnl_eltwise_gelu_erf, [](D x, D, D) { return x * gaussian_cdf(x); },
     [](D x, D, D) { return gaussian_cdf(x) + x * root_two_over_pi / 2 * std::exp(-x * x / 2); }},
    {"gelu_tanh", dnnl_eltwise_gelu_tanh, [](D x, D, D) { return x * logistic(2 * gelu_argument(x)); },
     [](D x, D, D) {
       return logistic(2 * gelu_argument(x)) +
              x / 2 * sech_squared(gelu_argument(x)) * root_two_over_pi * (1 + 3 * 0.044715 * x * x);
     }},
    {"swish", dnnl_eltwise_swish, [](D x, D a, D) { return x * logistic(a * x); },
     [](D x, D a, D) { return logistic(a * x) * (1 + a * x * logistic(-a * x)); }},
    {"hardswish", dnnl_eltwise_hardswish, [](D x, D, D) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; },
     [](D x, D, D) { return std::fabs(x) < 3 ? x / 3 + 0.5 : std::clamp(x, 0.0, 1.0); }},
    {"soft_relu", dnnl_eltwise_soft_relu, [](D x, D, D) { return log_one_plus_exp(x); },
     [](D x, D, D) { return logistic(x); }},
    {"mish", dnnl_eltwise_mish, [](D x, D, D) { return x * std::tanh(log_one_plus_exp(x)); },
     [](D x, D, D) {
       return std::tanh(log_one_plus_exp(x)) + x * logistic(x) * sech_squared(log_one_plus_exp(x));
     }},
    {"round", dnnl_eltwise_round, [](D x, D, D) { return std::nearbyint(x); }, nullptr},
}};

const Formula& formula_of(Unary function) { return formulas[static_cast<std::size_t>(function)]; }

Recipe recipe_of(Kind kind, Activation activation, int output) {
  return {.kind = kind,
          .algorithm = algorithm_of(activation.function),
          .output_argument = output,
          .alpha = activation.alpha,
          .beta = activation.beta};
}

}  // namespace

void check(Activation activation) {
  if (activation.function == Unary::clip && activation.alpha > activation.beta) {
    throw Error("clip", "alpha " + std::to_string(activation.alpha) + " is above beta " +
                            std::to_string(activation.beta));
  }
}

double apply(Activation activation, double x) {
  return formula_of(activation.function).value(x, activation.alpha, activation.beta);
}

dnnl_alg_kind_t algorithm_of(Unary function) { return formula_of(function).algorithm; }

Operation eltwise(Activation activation, const Array& x) {
  check(activation);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for (Index i = 0, size = count(out.shape); i < size; ++i) out.put(i, apply(activation, in[0][i]));
  };
  return Operation({.name = formula_of(activation.function).name,
                    .inputs = {{x, DNNL_ARG_SRC}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = recipe_of(Kind::eltwise, activation, DNNL_ARG_DST),
                    .in_place_input = 0});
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
  const Array at = faulty(Fault::gradient_from_output) ? eltwise(activation, x).result() : x;
  return Operation({.name = name,
                    .inputs = {{at, DNNL_ARG_SRC}, {dy, DNNL_ARG_DIFF_DST}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = recipe_of(Kind::eltwise_grad, activation, DNNL_ARG_DIFF_SRC),
                    .in_place_input = 1});
}

}  // namespace layoutfuzz::core
