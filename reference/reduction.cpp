
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

// Each element of the result is `formula` of the positions of its group.
template <class Formula>
Result by_groups(const Tensor& x, const Shape& shape, Formula formula) {
  if (count(shape) == 0) return Result(shape);
  Result y(shape, count(x.shape) / count(shape));
  View group = View::whole(x.shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) group.shape[axis] = 1;
  }
  Index next = 0;
  View{shape, group.strides, 0}.for_each([&](Index first) {
    group.offset = first;
    y[next++] = formula(group);
  });
  return y;
}

}  // namespace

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
  return by_groups(x, shape, [&](const View& group) {
    const auto terms = static_cast<double>(count(group.shape));
    Sum total;
    Number extreme = terms > 0 ? x[group.offset] : Number();
    group.for_each([&](Index i) {
      total.add(x[i]);
      extreme = mode == Reduction::min ? min(extreme, x[i]) : max(extreme, x[i]);
    });
    if (mode == Reduction::sum) return total.total();
    return mode == Reduction::mean ? ratio(total.total(), terms) : extreme;
  });
}

// The factors may come in any order, so no choice of them may overflow or underflow.
Result reduce_product(const Tensor& x, const Shape& shape) {
  return by_groups(x, shape, [&](const View& group) {
    Number all = 1;
    double greatest = 1, least = 1;
    group.for_each([&](Index i) {
      all = all * x[i];
      const double size = std::fabs(x.values[i]);
      if (size > 0) (size > 1 ? greatest : least) *= size;
    });
    if (greatest > overflow / 2 || least < underflow) return Number::unspecified();
    return all.bound == 0
               ? all
               : all.plus_error(static_cast<double>(count(group.shape)) * ulp * std::fabs(all.value));
  });
}

Result reduce_norm(const Tensor& x, const LpNorm& norm, const Shape& shape) {
  return by_groups(x, shape, [&](const View& group) {
    Sum powers;
    group.for_each(
        [&](Index i) { powers.add(x[i].bound == 0 && x.values[i] == 0 ? 0 : pow(abs(x[i]), norm.p)); });
    const Number total =
        norm.adds_epsilon ? powers.total() + norm.epsilon : max(powers.total(), norm.epsilon);
    if (!norm.takes_root) return total;
    // The exponent 1/p is rounded too.
    const Number root = pow(total, 1 / norm.p);
    return root.value > 0 ? root.plus_error(ulp * root.value * std::fabs(std::log(root.value))) : root;
  });
}

}  // namespace layoutfuzz::reference
