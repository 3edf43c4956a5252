#include <array>

#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {

std::span<const BinaryFunction> binary_functions() {
  static const std::array<BinaryFunction, 12> functions{{
      {"add", [](Number a, Number b) { return a + b; }},
      {"sub", [](Number a, Number b) { return a - b; }},
      {"mul", [](Number a, Number b) { return a * b; }},
      {"div", [](Number a, Number b) { return a / b; }},
      {"min", min},
      {"max", max},
      {"ge", [](Number a, Number b) { return compare(a, b, 0, 1, 1); }},
      {"gt", [](Number a, Number b) { return compare(a, b, 0, 0, 1); }},
      {"le", [](Number a, Number b) { return compare(a, b, 1, 1, 0); }},
      {"lt", [](Number a, Number b) { return compare(a, b, 1, 0, 0); }},
      {"eq", [](Number a, Number b) { return compare(a, b, 0, 1, 0); }},
      {"ne", [](Number a, Number b) { return compare(a, b, 1, 0, 1); }},
  }};
  return functions;
}

Result binary(const BinaryFunction& function, const Tensor& a, const Tensor& b, const Shape& shape) {
  const Tensor left = broadcast(a, shape), right = broadcast(b, shape);
  Result y(shape);
  for (Index i = 0; i < std::ssize(y.numbers); ++i) y[i] = function.apply(left[i], right[i]);
  return y;
}

Number prelu(Number x, Number slope) {
  const bool is_above = x.value > x.bound, is_below = x.value <= -x.bound;
  if (is_above == is_below) return max(x, 0) + min(x, 0) * slope;
  // Signs come too irregularly for a branch.
  return std::array{x * slope, x}[is_above ? 1 : 0];
}

Result prelu(const Tensor& x, const Tensor& slope) { return binary({"prelu", prelu}, x, slope, x.shape); }

std::vector<Result> prelu_grad(const Tensor& x, const Tensor& slope, const Tensor& dy) {
  Result dx(x.shape), of_slope(slope.shape, count(x.shape));
  std::vector<Sum> sums(slope.values.size());
  Index i = 0;
  View::whole(slope.shape).expand(x.shape).for_each([&](Index own) {
    const Number below = dy[i] * slope[own];
    dx[i] = compare(x[i], 0, below, below, dy[i]);
    sums[own].add(dy[i] * min(x[i], 0));
    ++i;
  });
  for (i = 0; i < std::ssize(sums); ++i) of_slope[i] = sums[i].total();
  return {std::move(dx), std::move(of_slope)};
}

Result select(const Tensor& a, const Tensor& b, const Tensor& condition, const Shape& shape) {
  const Tensor first = broadcast(a, shape), second = broadcast(b, shape), holds = broadcast(condition, shape);
  Result y(shape);
  for (Index i = 0; i < std::ssize(y.numbers); ++i)
    y[i] = compare(holds[i], 0, first[i], second[i], first[i]);
  return y;
}

}  // namespace layoutfuzz::reference
