// Laws of the core's own API, which hold without any reference.
#include <algorithm>
#include <numeric>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <layoutfuzz/core/operators.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "draws.hpp"

namespace layoutfuzz::test {
namespace {

using core::Array;
using Values = std::vector<double>;

// Whole numbers that every type holds, with room for a sum of three.
Values any_values(Index size) {
  Values values(size);
  const Index first = any_from(0, 40);
  for (Index i = 0; i < size; ++i) values[i] = static_cast<double>((first + 7 * i) % 41);
  return values;
}

Array any_storage(const Shape& shape, core::DType type) {
  return Array::from(any_values(count(shape)), shape, type, any_tag(shape.size()));
}

// Whole, reshaped or sliced, in any layout.
Array any_array(const Shape& shape, core::DType type) {
  const Index sort = any_from(0, 2);
  if (sort == 0) return any_storage(shape, type);
  if (sort == 1) return any_storage(any_shape_like(shape), type).reshape(shape);
  const Index axis = any_from(0, std::ssize(shape) - 1), begin = any_from(0, 3), step = any_from(1, 2);
  Shape parent = shape;
  parent[axis] = begin + shape[axis] * step;
  return any_storage(parent, type).slice(axis, begin, parent[axis], step);
}

// A chain of views that can be made of any array of that shape.
std::function<Array(const Array&)> any_view(const Shape& shape) {
  const Shape reshaped = any_shape_like(shape), order = any_order(reshaped.size());
  const Index axis = any_from(0, std::ssize(reshaped) - 1), end = reshaped[order[axis]];
  const Index begin = any_from(0, end - 1), step = any_from(0, 2);
  return [=](const Array& x) {
    const Array permuted = x.reshape(reshaped).permute(order);
    return step == 0 ? permuted.at(axis, begin) : permuted.slice(axis, begin, end, step);
  };
}

RC_GTEST_PROP(Laws, RelayoutKeepsValuesAndAliases, ()) {
  const Shape shape = any_shape();
  const Values values = any_values(count(shape));
  const Array x = Array::from(values, shape, any_type(), any_tag(shape.size()));
  const Array view = any_view(shape)(x);
  const Values seen = view.read();
  for (int round = 0; round < 2; ++round) {
    const Shape dims = any_shape_like(shape);
    const std::string tag = any_tag(dims.size());
    x.relayout(tag, dims);
    RC_ASSERT(view.storage_layout().matches(core::Layout::from_tag(tag, dims)));
    RC_ASSERT(x.read() == values);
    RC_ASSERT(view.read() == seen);
  }
}

RC_GTEST_PROP(Laws, AWriteThroughAViewChangesItsElementsAndNoOthers, ()) {
  const Shape shape = any_shape();
  const auto view_of = any_view(shape);
  Values numbering(count(shape));
  std::iota(numbering.begin(), numbering.end(), 0);
  const Values positions = view_of(Array::from(numbering, shape)).read();

  const Array parent = any_storage(shape, any_type());
  const Array view = view_of(parent), source = any_array({view.size()}, parent.dtype());
  Values expected = parent.read();
  const Values written = source.read();
  for (std::size_t i = 0; i < positions.size(); ++i) expected[static_cast<Index>(positions[i])] = written[i];
  core::copy(source).into(view);
  RC_ASSERT(view.shares_storage(parent));
  RC_ASSERT(parent.read() == expected);
  RC_ASSERT(view_of(parent).read() == written);
}

RC_GTEST_PROP(Laws, ACopyRoundTrips, ()) {
  const Shape shape = any_shape();
  const Array first = any_array(shape, any_type());
  const Array middle = any_array(any_shape_like(shape), any_type());
  const Array last = any_array(shape, first.dtype());
  const Values values = first.read();
  core::copy(first).into(middle);
  core::copy(middle).into(last);
  RC_ASSERT(last.read() == values);
  RC_ASSERT(first.read() == values);
}

core::Operation any_operation(const Array& a, const Array& b) {
  switch (any_from(0, 4)) {
    case 0:
      return core::copy(a);
    case 1:
      return core::sum({a, b});
    case 2:
      return core::add(a, b);
    case 3:
      return core::binary(core::Binary::max, a, b);
    default:
      return core::relu(a);
  }
}

RC_GTEST_PROP(Laws, FallbackEqualsTheOneDnnRoute, ()) {
  const Shape shape = any_shape();
  const core::DType type = any_type();
  const Array a = any_array(shape, type), b = any_array(shape, type), out = any_array(shape, type);
  const Array plain_out = Array::from(out.read(), shape, type);
  const auto request = static_cast<core::Request>(any_of({0, 2, 3}));
  core::Operation operation = any_operation(a, b);
  const Values result = operation.result().read();
  operation.into(out, request);
  operation.through_fallback().into(plain_out, request);
  RC_ASSERT(operation.result().read() == result);
  RC_ASSERT(out.read() == plain_out.read());
}

RC_GTEST_PROP(Laws, InPlaceEqualsOutOfPlace, ()) {
  const Shape shape = any_shape();
  const core::DType type = any_type();
  const Array a = any_array(shape, type), b = any_array(shape, type);
  const core::Operation operation = any_operation(a, b);
  const Values result = operation.result().read();
  operation.into(a, core::Request::inplace);
  RC_ASSERT(a.read() == result);
}

}  // namespace
}  // namespace layoutfuzz::test
