#pragma once

#include <numeric>
#include <string>
#include <vector>

#include <rapidcheck.h>

#include <layoutfuzz/core/dtype.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz::test {

// RapidCheck records each draw below, and shrinks them one by one.

inline Index any_from(Index low, Index high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

template <class List = std::vector<Index>>
auto any_of(const List& list) {
  return list[any_from(0, std::ssize(list) - 1)];
}

inline Shape any_shape() {
  Shape shape(any_from(1, 5));
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = axis == 1 ? any_of({1, 3, 8, 9, 16, 17}) : any_from(1, 3);
  return shape;
}

// Another shape of the same count.
inline Shape any_shape_like(const Shape& shape) {
  Shape other(any_from(1, 5), 1);
  for (const Index dim : shape) other[any_from(0, std::ssize(other) - 1)] *= dim;
  return other;
}

inline Shape any_order(std::size_t rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = std::ssize(order) - 1; i > 0; --i) std::swap(order[i], order[i - any_from(0, i)]);
  return order;
}

inline std::string any_tag(std::size_t rank) {
  const Index sort = any_from(0, 2);
  if (sort == 1) return channel_block_tag(rank, any_of({8, 16}));
  if (sort == 2 && !blocked_tags(rank).empty()) return any_of(blocked_tags(rank));
  std::string tag;
  for (const Index axis : any_order(rank)) tag += static_cast<char>('a' + axis);
  return tag;
}

inline core::DType any_type() { return static_cast<core::DType>(any_from(0, 6)); }

}  // namespace layoutfuzz::test
