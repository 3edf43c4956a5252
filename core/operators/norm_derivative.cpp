#include "core/operators/norm_derivative.hpp"

#include "core/operators/support.hpp"

namespace layoutfuzz::core {
namespace {

// The data under dims in which each statistic is over whole axes, and each parameter broadcasts.
struct Arrangement {
  Shape dims;
  Shape axes;
  Shape parameters;
};

Arrangement arrangement_of(const Norm& norm, const Shape& shape) {
  if (norm.sort == Norm::layer || norm.sort == Norm::rms)
    return {shape, {std::ssize(shape) - 1}, {shape.back()}};
  const Index area = count_from(shape, 2), run = shape[1] / norm.groups;
  if (norm.sort == Norm::batch) return {{shape[0], shape[1], area}, {0, 2}, {shape[1], 1}};
  return {{shape[0], norm.groups, run, area}, {2, 3}, {norm.groups, run, 1}};
}

}  // namespace

void Norm::operator()(Backward& b) const {
  const Arrangement seen = arrangement_of(*this, b.dy().shape());
  const auto parameter = [&](std::size_t input) { return b.run(copy_as(b.in(input), seen.parameters)); };
  const auto apply = [&](Binary function, const Array& x, const Array& y) {
    return b.run(binary(function, x, y));
  };
  const auto mean_of = [&](const Array& x) { return b.run(reduce(x, Reduction::mean, seen.axes)); };
  const auto give_total = [&](std::size_t input, const Array& terms) {
    Shape axes;
    const Shape own = with_rank(seen.parameters, terms.rank());
    for (Index axis = 0; axis < std::ssize(own); ++axis) {
      if (own[axis] == 1) axes.push_back(axis);
    }
    b.give(input, reduce(terms, Reduction::sum, axes));
  };

  const Array x = b.run(copy_as(b.in(0), seen.dims)), dy = b.run(copy_as(b.dy(), seen.dims));
  const Array centred = sort == rms ? x : apply(Binary::sub, x, mean ? parameter(*mean) : mean_of(x));
  const Array spread = variance ? parameter(*variance) : mean_of(b.run(eltwise({Unary::square}, centred)));
  const Array deviation = b.run(eltwise({Unary::sqrt}, b.run(eltwise({Unary::linear, 1, epsilon}, spread))));
  const Array standard = apply(Binary::div, centred, deviation);
  if (shift) give_total(*shift, dy);
  if (scale) give_total(*scale, apply(Binary::mul, dy, standard));

  // The gradient of `centred` if the deviation were fixed.
  const Array direct = apply(Binary::div, scale ? apply(Binary::mul, dy, parameter(*scale)) : dy, deviation);
  const Array weighted = apply(Binary::mul, direct, standard);
  if (mean) {
    give_total(*mean, b.run(copy(direct, -1)));
    give_total(*variance, b.run(copy(apply(Binary::div, weighted, deviation), -0.5F)));
    return b.give(0, copy(direct));
  }
  const Array total = apply(Binary::sub, direct, apply(Binary::mul, standard, mean_of(weighted)));
  b.give(0, sort == rms ? copy(total) : binary(Binary::sub, total, mean_of(total)));
}

}  // namespace layoutfuzz::core
