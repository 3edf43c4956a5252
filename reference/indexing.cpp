#include <algorithm>

#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

// Where an index points on an axis of that length. Nothing if it was computed, and may have come out
// otherwise. Indices never go through f32, so one above 2^24 is as certain as any.
std::optional<Index> place_of(const Tensor& index, Index position, Index length) {
  const double value = index.values[position];
  const bool is_certain = (index.bounds.empty() || index.bounds[position] == 0) &&
                          std::fabs(value) <= 0x1p31 && value == std::floor(value);
  if (!is_certain) return std::nullopt;
  return (static_cast<Index>(value) % length + length) % length;
}

Number sum_of(Number first, const std::vector<Number>& others) {
  Sum total;
  total.add(first);
  for (const Number& other : others) total.add(other);
  return total.total();
}

Number any_of_them(const std::vector<Number>& numbers) {
  Number any = numbers[0];
  for (const Number& other : numbers) {
    if (other.value != any.value) return Number::unspecified();
    any.bound = std::max(any.bound, other.bound);
  }
  return any;
}

}  // namespace

Result take_along_axis(const Tensor& x, const Tensor& index, Index axis, const Shape& shape) {
  Result y(shape);
  const Tensor indices = broadcast(index, shape);
  const Lanes from(x.shape, axis), to(shape, axis);
  to.for_each([&](Index o, Index n) {
    for (Index i = 0; i < to.length; ++i) {
      const std::optional<Index> place = place_of(indices, to.at(o, i, n), from.length);
      y[to.at(o, i, n)] = place ? x[from.at(o, *place, n)] : Number::unspecified();
    }
  });
  return y;
}

Result put_along_axis(const Tensor& x, const Tensor& index, const Tensor& updates, Index axis, bool adds) {
  const Tensor indices = broadcast(index, updates.shape);
  const Lanes from(updates.shape, axis), to(x.shape, axis);
  Result y(x.shape);
  to.for_each([&](Index o, Index n) {
    std::vector<std::vector<Number>> arrivals(to.length);
    bool is_certain = true;
    for (Index i = 0; i < from.length; ++i) {
      const std::optional<Index> place = place_of(indices, from.at(o, i, n), to.length);
      if (place) arrivals[*place].push_back(updates[from.at(o, i, n)]);
      is_certain = is_certain && place;
    }
    for (Index i = 0; i < to.length; ++i) {
      const Number old = x[to.at(o, i, n)];
      y[to.at(o, i, n)] = !is_certain           ? Number::unspecified()
                          : arrivals[i].empty() ? old
                          : adds                ? sum_of(old, arrivals[i])
                                                : any_of_them(arrivals[i]);
      if (adds) y.terms = std::max(y.terms, 1 + std::ssize(arrivals[i]));
    }
  });
  return y;
}

Result argmax(const Tensor& x, Index axis, const Shape& shape) {
  Result y(shape);
  const Lanes lanes(x.shape, axis);
  lanes.for_each([&](Index o, Index n) {
    const auto element = [&](Index i) { return x[lanes.at(o, i, n)]; };
    Index best = 0;
    for (Index i = 1; i < lanes.length; ++i) {
      if (element(i).value > element(best).value) best = i;
    }
    bool is_certain = true;
    for (Index i = 0; i < lanes.length; ++i)
      is_certain = is_certain && (i == best || compare(element(i), element(best), 0, 0, 0).specified());
    y[o * lanes.inner + n] = is_certain ? Number(static_cast<double>(best)) : Number::unspecified();
  });
  return y;
}

}  // namespace layoutfuzz::reference
