
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {

Result sum(std::span<const Tensor> terms, std::span<const double> scales) {
  Result y(terms[0].shape, std::ssize(terms));
  for (Index i = 0; i < std::ssize(y.numbers); ++i) {
    Sum total;
    for (std::size_t term = 0; term < terms.size(); ++term) add_product(total, scales[term], terms[term], i);
    y[i] = total.total();
  }
  return y;
}

Result cumsum(const Tensor& x, Index axis) {
  const Lanes lanes(x.shape, axis);
  Result y(x.shape, lanes.length);
  lanes.for_each([&](Index o, Index n) {
    Sum total;
    for (Index i = 0; i < lanes.length; ++i) {
      total.add(x[lanes.at(o, i, n)]);
      y[lanes.at(o, i, n)] = total.total();
    }
  });
  return y;
}

Result reduce(const Tensor& x, Reduction mode, const Shape& shape) {
  if (count(shape) == 0) return Result(shape);
  Result y(shape, count(x.shape) / count(shape));
  View group = View::whole(x.shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) group.shape[axis] = 1;
  }
  Index next = 0;
  View{shape, group.strides, 0}.for_each([&](Index first) {
    Sum total;
    Number extreme = y.terms > 0 ? x[first] : Number();
    group.offset = first;
    group.for_each([&](Index i) {
      total.add(x[i]);
      extreme = mode == Reduction::min ? min(extreme, x[i]) : max(extreme, x[i]);
    });
    if (mode == Reduction::sum) {
      y[next++] = total.total();
    } else {
      y[next++] = mode == Reduction::mean ? ratio(total.total(), static_cast<double>(y.terms)) : extreme;
    }
  });
  return y;
}

}  // namespace layoutfuzz::reference
