#include <utility>

#include <layoutfuzz/reference/tensor.hpp>

namespace layoutfuzz::reference {

namespace {

// For each element, so much of its size and so much of its bound.
Tensor sizes_of(const Tensor& x, double of_value, double of_bound) {
  Tensor sizes{x.shape, std::vector<double>(x.values.size())};
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    if (of_value > 0) sizes.values[i] = of_value * std::fabs(x.values[i]);
    if (!x.bounds.empty()) sizes.values[i] += of_bound * x.bounds[i];
  }
  return sizes;
}

}  // namespace

Result::Result(Shape result_shape, Index longest_sum)
    : shape(std::move(result_shape)), numbers(count(shape)), terms(longest_sum) {}

Tensor as_operand(const Result& y) {
  Tensor x{y.shape};
  for (const Number& number : y.numbers) {
    x.values.push_back(number.value);
    x.bounds.push_back(number.specified() ? number.bound : 0);
  }
  return x;
}

void inherit_bounds(Result& y, const Product& product, const Tensor& a, const Tensor& b, const Tensor* bias) {
  if (a.bounds.empty() && b.bounds.empty() && (bias == nullptr || bias->bounds.empty())) return;
  const Tensor none, bias_bounds = bias != nullptr ? sizes_of(*bias, 0, 1) : none,
                     bias_sizes = bias != nullptr ? sizes_of(*bias, 1, 1) : none, b_sizes = sizes_of(b, 1, 1);
  const Result sizes = product(sizes_of(a, 1, 1), b_sizes, bias != nullptr ? &bias_sizes : nullptr);
  const Result of_a = product(sizes_of(a, 0, 1), b_sizes, bias != nullptr ? &bias_bounds : nullptr);
  const Result of_b =
      b.bounds.empty() ? Result(y.shape) : product(sizes_of(a, 1, 0), sizes_of(b, 0, 1), nullptr);
  for (std::size_t i = 0; i < y.numbers.size(); ++i) {
    const double inherited = of_a.numbers[i].value + of_b.numbers[i].value, size = sizes.numbers[i].value;
    if (inherited == 0) continue;
    // Terms that are not exact round, however whole their values are.
    const double error = inherited + static_cast<double>(y.terms + 2) * (ulp * size + underflow);
    y.numbers[i] = std::isfinite(error) ? y.numbers[i].plus_error(error) : Number::unspecified();
  }
}

Tensor gather(const std::vector<double>& storage, const View& view) {
  Tensor x{view.shape, std::vector<double>(count(view.shape))};
  double* next = x.values.data();
  view.for_each([&](Index position) { *next++ = storage[position]; });
  return x;
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  const View view = View::whole(x.shape).expand(shape);
  Tensor wide = gather(x.values, view);
  if (!x.bounds.empty()) view.for_each([&](Index position) { wide.bounds.push_back(x.bounds[position]); });
  return wide;
}

Lanes::Lanes(const Shape& shape, Index axis)
    : outer(count({shape.begin(), shape.begin() + axis})),
      length(shape[axis]),
      inner(count({shape.begin() + axis + 1, shape.end()})) {}

Shape spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

}  // namespace layoutfuzz::reference
