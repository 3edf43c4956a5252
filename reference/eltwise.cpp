#include <algorithm>
#include <numbers>

#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

Number relu(Number x, double alpha, double /*beta*/) { return prelu(x, alpha); }

Number elu(Number x, double alpha, double /*beta*/) {
  return x.value > x.bound ? x : max(x, 0) + alpha * (exp(min(x, 0)) - 1);
}

// Kernels tell the sides apart by whether e^x is above 1, which rounding decides just above zero.
Number elu_derivative(Number x, double alpha, double /*beta*/) {
  if (x.value <= -x.bound) return alpha * exp(x);
  return compare(exp(min(x, 1)), 1, 1, 1, 1);
}

// GELU, swish, mish and hardswish are x times a gate that opens from 0 to 1. This far from zero it is shut or
// open to the last bit, so the result is plain even where a term of the formula would overflow.
constexpr double gate_width = 128;

bool is_settled(Number x, double steepness) {
  return (std::fabs(x.value) - x.bound) * std::fabs(steepness) > gate_width;
}

template <class Formula>
Number gated(Number x, double steepness, Formula formula) {
  if (!is_settled(x, steepness)) return formula();
  if (x.is_infinite()) return x * (x.value * steepness < 0 ? 0 : 1);
  if (x.value * steepness < 0) return Number::within(0, underflow);
  const double size = std::fabs(x.value) + x.bound;
  return Number::within(x.value, x.bound + std::min(elementary_ulps * ulp * size, (overflow - size) / 2));
}

template <class Formula>
Number gated_slope(Number x, double steepness, Formula formula) {
  if (!is_settled(x, steepness)) return formula();
  return x.value * steepness < 0 ? Number::within(0, underflow) : Number::within(1, elementary_ulps * ulp);
}

Number normal_cdf(Number x) { return 0.5 * (1 + erf(x / sqrt2)); }

Number gelu(Number x, double /*alpha*/, double /*beta*/) {
  return gated(x, 1, [&] { return x * normal_cdf(x); });
}

Number gelu_derivative(Number x, double /*alpha*/, double /*beta*/) {
  return gated_slope(x, 1, [&] { return normal_cdf(x) + x * (inv_sqrtpi / sqrt2) * exp(-0.5 * x * x); });
}

constexpr double gelu_cubic = 0.044715;

Number gelu_inner(Number x) { return tanh(sqrt2 * inv_sqrtpi * x * (1 + gelu_cubic * x * x)); }

Number gelu_tanh(Number x, double /*alpha*/, double /*beta*/) {
  return gated(x, 1, [&] { return 0.5 * x * (1 + gelu_inner(x)); });
}

Number gelu_tanh_derivative(Number x, double /*alpha*/, double /*beta*/) {
  return gated_slope(x, 1, [&] {
    const Number t = gelu_inner(x);
    return 0.5 * (1 + t) + 0.5 * x * (1 - t * t) * (sqrt2 * inv_sqrtpi) * (1 + 3 * gelu_cubic * x * x);
  });
}

Number swish(Number x, double alpha, double /*beta*/) {
  return gated(x, alpha, [&] { return x * sigmoid(alpha * x); });
}

Number swish_derivative(Number x, double alpha, double /*beta*/) {
  return gated_slope(x, alpha, [&] {
    const Number s = sigmoid(alpha * x);
    return s * (1 + alpha * x * (1 - s));
  });
}

Number mish(Number x, double /*alpha*/, double /*beta*/) {
  return gated(x, 1, [&] { return x * tanh(softplus(x)); });
}

Number mish_derivative(Number x, double /*alpha*/, double /*beta*/) {
  return gated_slope(x, 1, [&] {
    const Number t = tanh(softplus(x));
    return t + x * sigmoid(x) * (1 - t * t);
  });
}

// Kernels divide by 6 before the clipping or after it, so either may round.
Number hardswish(Number x, double /*alpha*/, double /*beta*/) {
  return gated(x, 1, [&] { return ratio(x * (6 * min(max(ratio(x, 6) + 0.5, 0), 1)), 6); });
}

// The slope jumps at -3 and 3, where kernels test x/6 + 1/2, which is rounded. They may divide by 6
// only after multiplying by the gradient, so even a slope of 1/2 is not exact.
Number hardswish_derivative(Number x, double /*alpha*/, double /*beta*/) {
  const Number ramp = ratio(x, 6) + 0.5;
  return compare(ramp, 0, 0, 0, compare(ramp, 1, ratio(6 * (ratio(x, 3) + 0.5), 6), 1, 1));
}

Number round_to_even(Number x, double /*alpha*/, double /*beta*/) {
  const double low = std::nearbyint(x.value - x.bound), high = std::nearbyint(x.value + x.bound);
  return low == high ? Number(low) : Number::unspecified();
}

Number power(Number x, double alpha, double beta) {
  if (beta == 0) return alpha;
  if (x.is_infinite() || (x.bound > 0 && std::fabs(x.value) <= x.bound)) return Number::unspecified();
  return alpha * pow(x, beta);
}

// Kernels may divide the power by x.
Number power_derivative(Number x, double alpha, double beta) {
  if (beta == 0) return 0;
  const Number slope = beta * power(x, alpha, beta - 1);
  if (x.value == 0 || beta == 1) return slope;
  const Number quotient = ratio(beta * power(x, alpha, beta), x);
  return quotient.specified() ? slope.plus_error(quotient.bound) : slope.or_overflow();
}

Number hardsigmoid(Number x, double alpha, double beta) { return min(max(alpha * x + beta, 0), 1); }

Number hardsigmoid_derivative(Number x, double alpha, double beta) {
  const Number ramp = alpha * x + beta;
  return compare(ramp, 0, 0, 0, compare(ramp, 1, alpha, 0, 0));
}

Interval not_negative(double /*alpha*/, double /*beta*/) { return {0, infinity}; }

}  // namespace

std::span<const UnaryFunction> unary_functions() {
  using N = Number;
  static const std::vector<UnaryFunction> functions{
      {"relu",
       {0},
       relu,
       [](N x, double a, double) { return compare(x, 0, a, a, 1); },
       [](double a, double) {
         return Interval{a > 0 ? -infinity : 0, infinity};
       }},
      {"linear",
       {1, 0},
       [](N x, double a, double b) { return a * x + b; },
       [](N, double a, double) { return N(a); }},
      {"clip",
       {0, 6},
       [](N x, double a, double b) { return min(max(x, a), b); },
       [](N x, double a, double b) { return compare(x, a, 0, 0, compare(x, b, 1, 1, 0)); },
       [](double a, double b) {
         return Interval{a, b};
       }},
      {"abs",
       {},
       [](N x, double, double) { return abs(x); },
       [](N x, double, double) { return compare(x, 0, -1, 0, 1); },
       not_negative},
      {"square",
       {},
       [](N x, double, double) { return x * x; },
       [](N x, double, double) { return 2 * x; },
       not_negative},
      {"sqrt",
       {},
       [](N x, double, double) { return sqrt(x); },
       [](N x, double, double) { return ratio(0.5, sqrt(x)); },
       not_negative},
      {"exp",
       {},
       [](N x, double, double) { return exp(x); },
       [](N x, double, double) { return exp(x); },
       not_negative},
      {"log",
       {},
       [](N x, double, double) { return log(x); },
       [](N x, double, double) { return ratio(1, x); }},
      {"tanh",
       {},
       [](N x, double, double) { return tanh(x); },
       [](N x, double, double) { return 1 - tanh(x) * tanh(x); },
       [](double, double) {
         return Interval{-1, 1};
       }},
      {"sigmoid",
       {},
       [](N x, double, double) { return sigmoid(x); },
       [](N x, double, double) { return sigmoid(x) * (1 - sigmoid(x)); },
       [](double, double) {
         return Interval{0, 1};
       }},
      {"elu",
       {1},
       elu,
       elu_derivative,
       [](double a, double) {
         return Interval{std::min(-a, 0.0), infinity};
       }},
      {"gelu", {}, gelu, gelu_derivative},
      {"gelu_tanh", {}, gelu_tanh, gelu_tanh_derivative},
      {"swish", {1}, swish, swish_derivative},
      {"hardswish", {}, hardswish, hardswish_derivative},
      {"soft_relu",
       {},
       [](N x, double, double) { return softplus(x); },
       [](N x, double, double) { return sigmoid(x); },
       not_negative},
      {"mish", {}, mish, mish_derivative},
      {"round", {}, round_to_even, nullptr},
      {"pow", {1, 2}, power, power_derivative},
      {"hardsigmoid",
       {0.2, 0.5},
       hardsigmoid,
       hardsigmoid_derivative,
       [](double, double) {
         return Interval{0, 1};
       }},
  };
  return functions;
}

const UnaryFunction& unary_function(std::string_view name) {
  const std::span<const UnaryFunction> all = unary_functions();
  return *std::find_if(all.begin(), all.end(), [&](const UnaryFunction& one) { return one.name == name; });
}

Result eltwise(const UnaryFunction& function, const Tensor& x, double alpha, double beta) {
  Result y(x.shape);
  if (function.range != nullptr) y.range = function.range(alpha, beta);
  for (Index i = 0; i < std::ssize(x.values); ++i) y[i] = function.apply(x[i], alpha, beta);
  return y;
}

Result eltwise_grad(const UnaryFunction& function, const Tensor& x, const Tensor& dy, double alpha,
                    double beta) {
  Result dx(x.shape);
  for (Index i = 0; i < std::ssize(x.values); ++i) dx[i] = dy[i] * function.derivative(x[i], alpha, beta);
  return dx;
}

}  // namespace layoutfuzz::reference
