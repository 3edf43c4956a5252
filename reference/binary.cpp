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

Result prelu(const Tensor& x, const Tensor& slope) {
  return binary({"prelu", [](Number a, Number b) { return a.value > 0 ? a : a * b; }}, x, slope, x.shape);
}

}  // namespace layoutfuzz::reference
