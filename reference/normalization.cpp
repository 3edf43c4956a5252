#include <algorithm>
#include <cmath>

#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

Number entry(const Tensor* given, Index channel, double absent) {
  return given != nullptr ? (*given)[channel] : Number(absent);
}

template <class Term>
Number total_over(const View& group, Term term) {
  Sum total;
  group.for_each([&](Index i) { total.add(term(i)); });
  return total.total();
}

struct Moments {
  Number mean;
  Number deviation;
  Number variance = {};  // only where it comes from the data
};

Moments moments(const Tensor& x, const View& group, const Normalization& given, Index channel) {
  if (given.mean != nullptr)
    return {(*given.mean)[channel], sqrt((*given.variance)[channel] + given.epsilon)};
  const auto size = static_cast<double>(count(group.shape));
  // A kernel may keep a running mean, which rounds even where the total is exact.
  double largest = 0;
  group.for_each([&](Index i) { largest = std::max(largest, std::fabs(x.values[i])); });
  const Number mean =
      ratio(total_over(group, [&](Index i) { return x[i]; }), size) + Number::within(0, 4 * ulp * largest);
  const Number variance =
      ratio(total_over(group, [&](Index i) { return (x[i] - mean) * (x[i] - mean); }), size);
  return {mean, sqrt(variance + given.epsilon), variance};
}

// Multiplied out, because kernels may fold the mean into the shift. Others subtract first, and then take the
// scale and the deviation in either order. What the first of those loses to underflow, the second multiplies.
Number normalized(Number x, const Moments& of, Number scale, Number shift) {
  const Number factor = ratio(scale, of.deviation);
  const Number y = x * factor + (shift - of.mean * factor);
  const double distance = std::fabs(x.value - of.mean.value) + x.bound + of.mean.bound;
  const double gain = std::max(1.0, std::fabs(scale.value)) * std::max(1.0, 1 / of.deviation.value);
  const double loss = std::min({1.0, std::fabs(scale.value), 1 / of.deviation.value});
  const bool may_underflow =
      scale.value != 0 && x.value != of.mean.value && std::fabs(x.value - of.mean.value) * loss < underflow;
  const Number rounded = may_underflow ? y.plus_error(underflow * gain) : y;
  return distance * gain < overflow / 2 ? rounded : rounded.or_overflow();
}

// Far enough below the top it is zero, even if the difference overflows.
Number exp_below(Number x, Number top) {
  return x.value - top.value < -overflow / 2 ? Number::within(0, underflow) : exp(x - top);
}

View lane(const Lanes& lanes, Index o, Index n) { return {{lanes.length}, {lanes.inner}, lanes.at(o, 0, n)}; }

// The mean and the variance of each `group(i)`.
template <class Group>
std::vector<Result> statistics(const Tensor& x, const Shape& shape, Group group) {
  std::vector<Result> both(2, Result(shape, count(x.shape)));
  for (Index i = 0; i < count(shape); ++i) {
    const Moments of = moments(x, group(i), {}, 0);
    both[0][i] = of.mean;
    both[1][i] = of.variance;
  }
  return both;
}

// The elements that a local response normalization takes together with element `i`.
View neighbours(Index i, const Shape& shape, bool within, Index size) {
  const Index half = (size - 1) / 2;
  const Shape at = coordinates(i, shape);
  View near{Shape(at.size(), 1), View::whole(shape).strides, i};
  for (Index axis = within ? 2 : 1; axis < (within ? std::ssize(shape) : 2); ++axis) {
    const Index begin = std::max<Index>(at[axis] - half, 0);
    near.shape[axis] = std::min(at[axis] + half + 1, shape[axis]) - begin;
    near.offset -= (at[axis] - begin) * near.strides[axis];
  }
  return near;
}

double lrn_summands(const Shape& shape, bool within, Index size) {
  return std::pow(static_cast<double>(size), within ? static_cast<double>(shape.size() - 2) : 1);
}

// What each element is divided by a power of. Across channels a kernel may keep a running sum, which carries
// the rounding of the squares that it passed.
std::vector<Number> lrn_bases(const Tensor& x, bool within, Index size, double alpha, double k) {
  const Index area = count(spatial(x.shape));
  std::vector<Sum> passed(x.shape[0] * area);
  std::vector<Number> bases;
  for (Index i = 0; i < std::ssize(x.values); ++i) {
    Sum& lane = passed[i / (x.shape[1] * area) * area + i % area];
    const Number earlier = lane.total();
    const Number squares =
        total_over(neighbours(i, x.shape, within, size), [&](Index j) { return x[j] * x[j]; }) +
        (earlier.specified() ? Number::within(0, earlier.bound) : earlier);
    if (!within) lane.add(x[i] * x[i]);
    bases.push_back(k + ratio(alpha * squares, lrn_summands(x.shape, within, size)));
  }
  return bases;
}

}  // namespace

Result softmax(const Tensor& x, Index axis, bool logarithm) {
  Result y(x.shape);
  y.range = logarithm ? Interval{-infinity, 0} : Interval{0, 1};
  const Lanes lanes(x.shape, axis);
  if (lanes.length == 0) return y;
  lanes.for_each([&](Index o, Index n) {
    const View group = lane(lanes, o, n);
    Number top = x[group.offset];
    group.for_each([&](Index i) { top = max(top, x[i]); });
    const Number total = total_over(group, [&](Index i) { return exp_below(x[i], top); });
    group.for_each(
        [&](Index i) { y[i] = logarithm ? x[i] - top - log(total) : ratio(exp_below(x[i], top), total); });
  });
  return y;
}

Result safe_softmax(const Tensor& x, Index axis) {
  Result y = softmax(x, axis, false);
  const Lanes lanes(x.shape, axis);
  lanes.for_each([&](Index o, Index n) {
    const View group = lane(lanes, o, n);
    bool is_hidden = true;
    group.for_each([&](Index i) { is_hidden = is_hidden && x.values[i] == -infinity; });
    if (is_hidden) group.for_each([&](Index i) { y[i] = 0; });
  });
  return y;
}

Result softmax_grad(const Tensor& y, const Tensor& dy, Index axis, bool logarithm) {
  Result dx(y.shape);
  const Lanes lanes(y.shape, axis);
  lanes.for_each([&](Index o, Index n) {
    const View group = lane(lanes, o, n);
    const Number total = total_over(group, [&](Index i) { return logarithm ? dy[i] : dy[i] * y[i]; });
    group.for_each([&](Index i) { dx[i] = logarithm ? dy[i] - exp(y[i]) * total : y[i] * (dy[i] - total); });
  });
  return dx;
}

Result batch_norm(const Tensor& x, const Normalization& given) {
  Result y(x.shape);
  for (Index c = 0; c < x.shape[1]; ++c) {
    const View group = View::whole(x.shape).at(1, c);
    const Moments of = moments(x, group, given, c);
    group.for_each(
        [&](Index i) { y[i] = normalized(x[i], of, entry(given.scale, c, 1), entry(given.shift, c, 0)); });
  }
  return y;
}

Result layer_norm(const Tensor& x, const Normalization& given) {
  Result y(x.shape);
  const Lanes rows(x.shape, std::ssize(x.shape) - 1);
  rows.for_each([&](Index o, Index n) {
    const Moments of = moments(x, lane(rows, o, n), given, 0);
    for (Index c = 0; c < rows.length; ++c) {
      y[rows.at(o, c, n)] =
          normalized(x[rows.at(o, c, n)], of, entry(given.scale, c, 1), entry(given.shift, c, 0));
    }
  });
  return y;
}

Result rms_norm(const Tensor& x, const Normalization& given) {
  Result y(x.shape);
  const Lanes rows(x.shape, std::ssize(x.shape) - 1);
  rows.for_each([&](Index o, Index n) {
    const Number squares = total_over(lane(rows, o, n), [&](Index i) { return x[i] * x[i]; });
    const Moments of{0, sqrt(ratio(squares, static_cast<double>(rows.length)) + given.epsilon)};
    for (Index c = 0; c < rows.length; ++c) {
      y[rows.at(o, c, n)] =
          normalized(x[rows.at(o, c, n)], of, entry(given.scale, c, 1), entry(given.shift, c, 0));
    }
  });
  return y;
}

Result group_norm(const Tensor& x, Index groups, const Normalization& given) {
  Result y(x.shape);
  const Index area = count(spatial(x.shape)), length = x.shape[1] / groups * area;
  for (Index first = 0; first < std::ssize(x.values); first += length) {
    const View group{{length}, {1}, first};
    const Moments of = moments(x, group, given, 0);
    group.for_each([&](Index i) {
      const Index c = i / area % x.shape[1];
      y[i] = normalized(x[i], of, entry(given.scale, c, 1), entry(given.shift, c, 0));
    });
  }
  return y;
}

std::vector<Result> batch_norm_relu_grad(const Tensor& x, const Tensor& dy, const Normalization& given) {
  const Result y = batch_norm(x, {given.scale, given.shift, nullptr, nullptr, given.epsilon});
  Tensor passed = dy;
  passed.bounds.resize(passed.values.size());
  bool has_ties = false;
  for (std::size_t i = 0; i < passed.values.size(); ++i) {
    const Number& gate = y.numbers[i];
    if (!gate.specified() || (gate.bound > 0 && std::fabs(gate.value) <= gate.bound)) {
      // Rounding decides, so all or nothing may pass.
      has_ties = true;
      passed.values[i] /= 2;
      passed.bounds[i] =
          std::nextafter(passed.bounds[i] + static_cast<float>(std::fabs(passed.values[i])), HUGE_VALF);
    } else if (gate.value <= 0) {
      passed.values[i] = passed.bounds[i] = 0;
    }
  }
  std::vector<Result> gradients = batch_norm_grad(x, passed, given);
  for (Result& one : gradients) one.has_ties = has_ties;
  return gradients;
}

std::vector<Result> batch_norm_grad(const Tensor& x, const Tensor& dy, const Normalization& given) {
  Result gradient(x.shape, count(x.shape)), of_scales({x.shape[1]}, count(x.shape)), of_shifts = of_scales;
  for (Index c = 0; c < x.shape[1]; ++c) {
    const View group = View::whole(x.shape).at(1, c);
    const auto size = static_cast<double>(count(group.shape));
    const Moments channel = moments(x, group, given, c);
    const auto standard = [&](Index i) { return ratio(x[i] - channel.mean, channel.deviation); };
    const Number of_shift = total_over(group, [&](Index i) { return dy[i]; });
    const Number of_scale = total_over(group, [&](Index i) { return dy[i] * standard(i); });
    // Kernels may add up first, and divide by the deviation last.
    const bool fits = total_over(group, [&](Index i) { return dy[i] * (x[i] - channel.mean); }).specified();
    of_scales[c] = fits ? of_scale : of_scale.or_overflow();
    of_shifts[c] = of_shift;
    group.for_each([&](Index i) {
      const Number scale = entry(given.scale, c, 1);
      const Number level = ratio(of_shift, size), slope = standard(i) * ratio(of_scale, size);
      const Number spread = dy[i] - level - slope;
      gradient[i] = ratio(scale, channel.deviation) * spread;
      // Kernels take the terms and the factors in any order.
      const auto overflows = [](Number product) { return !product.specified(); };
      if (!fits || overflows(level + slope) || overflows(dy[i] - slope) ||
          overflows((x[i] - channel.mean) * of_scale) || overflows(standard(i) * of_scale) ||
          overflows(ratio(of_scale, channel.deviation)) || overflows(scale * spread) ||
          overflows(ratio(spread, channel.deviation)))
        gradient[i] = gradient[i].or_overflow();
    });
  }
  return {std::move(gradient), std::move(of_scales), std::move(of_shifts)};
}

std::vector<Result> layer_norm_grad(const Tensor& x, const Tensor& dy, const Normalization& given) {
  const Lanes rows(x.shape, std::ssize(x.shape) - 1);
  Result gradient(x.shape, rows.length), of_scales({rows.length}, rows.outer), of_shifts = of_scales;
  const auto centred = [&](Index i) { return x[i] - (*given.mean)[i / rows.length]; };
  const auto deviation = [&](Index i) { return sqrt((*given.variance)[i / rows.length] + given.epsilon); };
  const auto standard = [&](Index i) { return ratio(centred(i), deviation(i)); };
  const auto scaled = [&](Index i) { return dy[i] * entry(given.scale, i % rows.length, 1); };
  // Kernels take the terms and the factors in any order, and may divide by the deviation last.
  const auto fits = [](std::initializer_list<Number> partial_results) {
    return std::ranges::all_of(partial_results, &Number::specified);
  };
  // PyTorch multiplies the differences from the mean out, which is the same number with other roundings.
  const auto or_as = [](Number number, Number other) {
    if (!other.specified()) return number.or_overflow();
    // A bound would make a promise of a number that has none.
    if (number.if_finite().specified()) number.bound = std::max(number.bound, other.bound);
    return number;
  };
  const auto mean = [&](Index i) { return Number((*given.mean)[i / rows.length]); };
  for (Index c = 0; c < rows.length; ++c) {
    const View column{{rows.outer}, {rows.length}, c};
    const Number total = or_as(total_over(column, [&](Index i) { return dy[i] * standard(i); }),
                               total_over(column, [&](Index i) {
                                 return dy[i] * (ratio(x[i], deviation(i)) - ratio(mean(i), deviation(i)));
                               }));
    const bool is_safe = fits({total_over(column, [&](Index i) { return dy[i] * centred(i); }),
                               total_over(column, [&](Index i) { return ratio(dy[i], deviation(i)); })});
    of_scales[c] = is_safe ? total : total.or_overflow();
    of_shifts[c] = total_over(column, [&](Index i) { return dy[i]; });
  }
  rows.for_each([&](Index o, Index n) {
    const View row = lane(rows, o, n);
    const auto size = static_cast<double>(rows.length);
    const Number level = ratio(total_over(row, scaled), size);
    const Number weighted = total_over(row, [&](Index i) { return scaled(i) * standard(i); });
    const bool is_safe = fits({total_over(row, [&](Index i) { return scaled(i) * centred(i); }),
                               total_over(row, [&](Index i) { return dy[i] * centred(i); }),
                               total_over(row, [&](Index i) { return dy[i] * x[i]; })});
    const Number sum = total_over(row, scaled),
                 moment = total_over(row, [&](Index i) { return scaled(i) * x[i]; });
    row.for_each([&](Index i) {
      const Number slope = standard(i) * ratio(weighted, size);
      const Number inverse = ratio(1, deviation(i));
      const Number factor = ratio((sum * mean(i) - moment) * inverse * inverse * inverse, size);
      gradient[i] = or_as(ratio(scaled(i) - level - slope, deviation(i)),
                          inverse * scaled(i) + factor * x[i] - (factor * mean(i) + level * inverse));
      if (!is_safe ||
          !fits({level + slope, centred(i) * weighted, standard(i) * weighted, sum + standard(i) * weighted}))
        gradient[i] = gradient[i].or_overflow();
    });
  });
  return {std::move(gradient), std::move(of_scales), std::move(of_shifts)};
}

std::vector<Result> group_norm_grad(const Tensor& x, const Tensor& dy, Index groups,
                                    const Normalization& given) {
  const Index channels = x.shape[1], area = count(spatial(x.shape)), length = channels / groups * area;
  Result gradient(x.shape, length), of_scales({channels}, count(x.shape)), of_shifts = of_scales;
  const auto centred = [&](Index i) { return x[i] - (*given.mean)[i / length]; };
  const auto deviation = [&](Index i) { return sqrt((*given.variance)[i / length] + given.epsilon); };
  const auto standard = [&](Index i) { return ratio(centred(i), deviation(i)); };
  const auto scaled = [&](Index i) { return dy[i] * entry(given.scale, i / area % channels, 1); };
  // Kernels may add up first, and divide by the deviation last.
  for (Index c = 0; c < channels; ++c) {
    const View channel = View::whole(x.shape).at(1, c);
    const Number total = total_over(channel, [&](Index i) { return dy[i] * standard(i); });
    of_scales[c] = total_over(channel, [&](Index i) { return dy[i] * centred(i); }).specified()
                       ? total
                       : total.or_overflow();
    of_shifts[c] = total_over(channel, [&](Index i) { return dy[i]; });
  }
  for (Index first = 0; first < std::ssize(x.values); first += length) {
    const View group{{length}, {1}, first};
    const auto size = static_cast<double>(length);
    const Number level = ratio(total_over(group, scaled), size),
                 weighted = total_over(group, [&](Index i) { return scaled(i) * standard(i); });
    const bool fits = total_over(group, [&](Index i) { return scaled(i) * centred(i); }).specified() &&
                      total_over(group, [&](Index i) { return dy[i] * centred(i); }).specified() &&
                      total_over(group, [&](Index i) { return dy[i] * x[i]; }).specified();
    group.for_each([&](Index i) {
      gradient[i] = ratio(scaled(i) - level - standard(i) * ratio(weighted, size), deviation(i));
      if (!fits || !(centred(i) * weighted).specified()) gradient[i] = gradient[i].or_overflow();
    });
  }
  return {std::move(gradient), std::move(of_scales), std::move(of_shifts)};
}

std::vector<Result> channel_statistics(const Tensor& x) {
  return statistics(x, {x.shape[1]}, [&](Index c) { return View::whole(x.shape).at(1, c); });
}

std::vector<Result> run_statistics(const Tensor& x, const Shape& shape) {
  const Index length = count(x.shape) / std::max<Index>(count(shape), 1);
  return statistics(x, shape, [&](Index i) { return View{{length}, {1}, i * length}; });
}

Result lrn(const Tensor& x, bool within, Index size, double alpha, double beta, double k) {
  Result y(x.shape);
  const std::vector<Number> bases = lrn_bases(x, within, size, alpha, k);
  for (Index i = 0; i < std::ssize(x.values); ++i) y[i] = x[i] * pow(bases[i], -beta);
  return y;
}

Result lrn_grad(const Tensor& x, const Tensor& dy, bool within, Index size, double alpha, double beta,
                double k) {
  Result dx(x.shape);
  const std::vector<Number> bases = lrn_bases(x, within, size, alpha, k);
  std::vector<Number> passed;
  for (Index i = 0; i < std::ssize(x.values); ++i) {
    dx[i] = dy[i] * pow(bases[i], -beta);
    passed.push_back(ratio(x[i] * dx[i], bases[i]));
  }
  for (Index i = 0; i < std::ssize(x.values); ++i) {
    const Number total = total_over(neighbours(i, x.shape, within, size), [&](Index j) { return passed[j]; });
    dx[i] = dx[i] - ratio(Number(2 * alpha) * beta * x[i] * total, lrn_summands(x.shape, within, size));
  }
  return dx;
}

}  // namespace layoutfuzz::reference
