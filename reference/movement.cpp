#include <algorithm>

#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

// The result whose element `i` along `axis` is element `source(i)` of `x`.
template <class Source>
Result rearranged(const Tensor& x, Index axis, Source source) {
  Result y(x.shape);
  const Lanes lanes(x.shape, axis);
  lanes.for_each([&](Index o, Index n) {
    for (Index i = 0; i < lanes.length; ++i) y[lanes.at(o, i, n)] = x[lanes.at(o, source(i), n)];
  });
  return y;
}

// The index on an axis of that length whose element stands at `i`, which may lie beyond either end.
std::optional<Index> padded_from(Index i, Index length, Padding mode) {
  if (i >= 0 && i < length) return i;
  if (mode == Padding::reflect) return i < 0 ? -i : 2 * (length - 1) - i;
  if (mode == Padding::edge) return i < 0 ? 0 : length - 1;
  if (mode == Padding::wrap) return i < 0 ? i + length : i - length;
  return std::nullopt;
}

// An element of a resampling's source, and its part in one of the result.
struct Share {
  Index source;
  Number weight;
};

// Along one axis. Kernels find the coordinate in f32, which may shift weight to a neighbour.
std::vector<Share> shares_of(Index out, Index from, Index to, bool linear) {
  const Index centre = (2 * out + 1) * from, unit = 2 * to;
  const auto clamped = [&](Index i) { return std::clamp<Index>(i, 0, from - 1); };
  if (!linear) {
    const Index to_border = std::min(centre % unit, unit - centre % unit), border = (centre + to) / unit;
    if ((to_border == 0 && centre <= 1 << 24) ||
        static_cast<double>(to_border) > 4 * ulp * static_cast<double>(centre))
      return {{centre / unit, 1}};
    return {{clamped(border - 1), Number::unspecified()}, {clamped(border), Number::unspecified()}};
  }
  const double at = static_cast<double>(centre - to) / static_cast<double>(unit), past = at - std::floor(at),
               shift = 4 * ulp * static_cast<double>(from);
  const auto left = static_cast<Index>(std::floor(at));
  std::vector<Share> shares{{clamped(left), Number::within(1 - past, shift)},
                            {clamped(left + 1), Number::within(past, shift)}};
  if (past <= shift) shares.push_back({clamped(left - 1), Number::within(0, shift)});
  if (past >= 1 - shift) shares.push_back({clamped(left + 2), Number::within(0, shift)});
  return shares;
}

}  // namespace

Result copy(const Tensor& x, const Shape& shape, double scale, double zero_point) {
  Result y(shape);
  for (Index i = 0; i < std::ssize(x.values); ++i) {
    y[i] = scale == 1 && zero_point == 0 ? x[i] : x[i] * scale - Number(zero_point) * scale;
  }
  return y;
}

Result flip(const Tensor& x, Index axis) {
  return rearranged(x, axis, [&](Index i) { return x.shape[axis] - 1 - i; });
}

Result shuffle(const Tensor& x, Index axis, Index groups) {
  return rearranged(x, axis, [&](Index i) { return i % groups * (x.shape[axis] / groups) + i / groups; });
}

Result concat(std::span<const Tensor> parts, Index axis, const Shape& shape) {
  Result y(shape);
  Index begin = 0;
  for (const Tensor& part : parts) {
    Index next = 0;
    const Index end = begin + part.shape[axis];
    View::whole(shape).slice(axis, begin, end, 1).for_each([&](Index position) {
      y[position] = part[next++];
    });
    begin = end;
  }
  return y;
}

Result fill(const Shape& shape, double value) {
  Result y(shape);
  for (Number& number : y.numbers) number = value;
  return y;
}

Result pad(const Tensor& x, const Shape& before, Padding mode, double value, const Shape& shape) {
  Result y(shape);
  for (Index i = 0; i < count(shape); ++i) {
    const Shape out = coordinates(i, shape);
    std::optional<Index> source = 0;
    for (std::size_t axis = 0; source && axis < shape.size(); ++axis) {
      const std::optional<Index> from = padded_from(out[axis] - before[axis], x.shape[axis], mode);
      source = from ? std::optional(*source * x.shape[axis] + *from) : std::nullopt;
    }
    y[i] = source ? x[*source] : Number(value);
  }
  return y;
}

Result resample_nearest(const Tensor& x, const Shape& shape) {
  Result y(shape);
  for (Index i = 0; i < count(shape); ++i) {
    const Shape out = coordinates(i, shape);
    Index source = 0;
    bool doubtful = false;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Index centre = (2 * out[axis] + 1) * x.shape[axis], unit = 2 * shape[axis];
      source = source * x.shape[axis] + centre / unit;
      // Kernels find the centre in f32, so one that is all but on a border may fall on either side.
      const Index to_border = std::min(centre % unit, unit - centre % unit);
      const bool exact = axis < 2 || (to_border == 0 && centre <= 1 << 24);
      doubtful =
          doubtful || (!exact && static_cast<double>(to_border) <= 2 * ulp * static_cast<double>(centre));
    }
    y[i] = doubtful ? Number::unspecified() : x[source];
  }
  return y;
}

Result resample_linear(const Tensor& x, const Shape& shape) {
  Result y(shape);
  const Shape from = spatial(x.shape), to = spatial(shape);
  const Index corners = Index{1} << from.size();
  // Kernels find the source coordinate in f32. An error there shifts weight between neighbours.
  double shift = 0;
  for (const Index length : from) shift += 2 * ulp * static_cast<double>(length);
  for (Index plane = 0; plane < shape[0] * shape[1]; ++plane) {
    double largest = 0;
    for (Index i = 0; i < count(from); ++i)
      largest = std::max(largest, std::fabs(x.values[plane * count(from) + i]));
    for (Index i = 0; i < count(to); ++i) {
      const Shape out = coordinates(i, to);
      Sum total;
      for (Index corner = 0; corner < corners; ++corner) {
        Index source = plane;
        double weight = 1;
        for (std::size_t axis = 0; axis < from.size(); ++axis) {
          const double at = static_cast<double>((2 * out[axis] + 1) * from[axis] - to[axis]) /
                            static_cast<double>(2 * to[axis]);
          const Index side = corner >> axis & 1;
          weight *= side == 1 ? at - std::floor(at) : 1 - (at - std::floor(at));
          source = source * from[axis] +
                   std::clamp<Index>(static_cast<Index>(std::floor(at)) + side, 0, from[axis] - 1);
        }
        add_product(total, weight, x, source);
      }
      y[plane * count(to) + i] = total.total() + Number::within(0, 2 * shift * largest);
    }
  }
  return y;
}

Result resample_grad(const Tensor& dy, bool linear, const Shape& shape) {
  const Shape from = spatial(shape), to = spatial(dy.shape);
  std::vector<Sum> sums(count(shape));
  for (Index i = 0; i < count(to); ++i) {
    const Shape out = coordinates(i, to);
    std::vector<Share> shares{{0, 1}};
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      std::vector<Share> deeper;
      for (const Share& own : shares_of(out[axis], from[axis], to[axis], linear)) {
        for (const Share& outer : shares)
          deeper.push_back({outer.source * from[axis] + own.source, outer.weight * own.weight});
      }
      shares = std::move(deeper);
    }
    for (Index plane = 0; plane < shape[0] * shape[1]; ++plane) {
      for (const auto& [source, weight] : shares)
        sums[plane * count(from) + source].add(weight * dy[plane * count(to) + i]);
    }
  }
  Result dx(shape, count(to));
  for (Index i = 0; i < std::ssize(sums); ++i) dx[i] = sums[i].total();
  return dx;
}

}  // namespace layoutfuzz::reference
