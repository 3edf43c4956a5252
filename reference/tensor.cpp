#include <utility>

#include <layoutfuzz/reference/tensor.hpp>

namespace layoutfuzz::reference {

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
