#include <algorithm>

#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

Number stored_as(Number number, DType type) {
  if (!number.specified() || is_integer(type) || type == DType::f64) return number;
  const Interval stored = storable(number, type);
  return Number::within(number.value, std::max(stored.high - number.value, number.value - stored.low));
}

// The sum over `length` terms of `weights[i]` times the elements of `x` that lie `stride` apart.
Number weighted(const Number* weights, const Tensor& x, Index first, Index stride, Index length) {
  Sum total;
  for (Index i = 0; i < length; ++i) total.add(weights[i] * x[first + i * stride]);
  return total.total();
}

Result scores_of(const Tensor& q, const Tensor& k, const Attention& how) {
  const Index H = q.shape[1], S = q.shape[2], D = q.shape[3], T = k.shape[2];
  Result scores({q.shape[0], H, S, T});
  const Tensor added = broadcast(how.added != nullptr ? *how.added : Tensor{{}, {0}}, scores.shape);
  const Tensor visible = broadcast(how.visible != nullptr ? *how.visible : Tensor{{}, {1}}, scores.shape);
  // PyTorch may multiply both factors by the root of the scale first, which rounds each term.
  int exponent = 0;
  const double root_ulps = std::frexp(std::sqrt(std::fabs(how.scale)), &exponent) == 0.5 ? 0 : 4;
  for (Index i = 0; i < count(scores.shape); ++i) {
    const Index row = i / T, s = row % S, t = i % T, key_head = row / S / (H / k.shape[1]);
    Sum product;
    double size = 0;
    for (Index d = 0; d < D; ++d) {
      const Index of_q = row * D + d, of_k = (key_head * T + t) * D + d;
      size += std::fabs(q.values[of_q] * k.values[of_k]);
      if (q.bounds.empty()) {
        add_product(product, q.values[of_q], k, of_k);
      } else {
        product.add(q[of_q] * k[of_k]);
      }
    }
    const Number score =
        (product.total() * how.scale).plus_error(root_ulps * ulp * size * std::fabs(how.scale)) + added[i];
    const bool is_later = how.diagonal && t > s + *how.diagonal;
    scores[i] = is_later ? -infinity : compare(visible[i], 0, score, -infinity, score);
  }
  return scores;
}

}  // namespace

Result attention(const Tensor& q, const Tensor& k, const Tensor& v, const Attention& how) {
  const Index S = q.shape[2], T = k.shape[2], D = v.shape[3];
  Result weights = softmax(as_operand(scores_of(q, k, how)), 3, false);
  for (Number& weight : weights.numbers) weight = stored_as(weight, q.shared_type);
  Result y({q.shape[0], q.shape[1], S, D}, T);
  for (Index i = 0; i < count(y.shape); ++i) {
    const Index row = i / D, key_head = row / S / (q.shape[1] / k.shape[1]);
    const Index first = key_head * T * D + i % D;
    y[i] = weighted(weights.numbers.data() + row * T, v, first, D, T);
    // A kernel may divide by the sum of the exponentials last. Until then each weight is up to 1.
    Sum undivided;
    for (Index t = 0; t < T; ++t) undivided.add(v[first + t * D]);
    if (!undivided.total().specified()) y[i] = y[i].or_overflow();
  }
  return y;
}

Result gated_mlp(const Tensor& x, const Tensor& gate, const Tensor& up, const Tensor& down,
                 const UnaryFunction& activation) {
  const Index hidden = down.shape[0], N = down.shape[1];
  Shape shape = x.shape;
  shape.back() = hidden;
  const Product product = [&](const Tensor& a, const Tensor& b, const Tensor* bias) {
    return matmul(a, b, bias, shape);
  };
  Result gates = product(x, gate, nullptr), ups = product(x, up, nullptr);
  inherit_bounds(gates, product, x, gate, nullptr);
  inherit_bounds(ups, product, x, up, nullptr);
  for (Index i = 0; i < count(shape); ++i) {
    const Number opened =
        gates[i].specified() ? activation.apply(gates[i], activation.name == "swish" ? 1 : 0, 0) : gates[i];
    gates[i] = stored_as(opened * ups[i], x.shared_type);
  }
  shape.back() = N;
  Result y(shape, hidden);
  for (Index i = 0; i < count(shape); ++i)
    y[i] = weighted(gates.numbers.data() + i / N * hidden, down, i % N, N, hidden);
  return y;
}

}  // namespace layoutfuzz::reference
