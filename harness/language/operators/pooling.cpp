#include <algorithm>

#include <fmt/core.h>

#include "harness/language/operators/families.hpp"
#include "harness/language/operators/sliding.hpp"

namespace layoutfuzz {
namespace {

reference::Window window_over(const Step& step, const Shape& x) {
  return window_of(step, spatial_key(step, "kernel", x.size() - 2));
}

reference::Pooling mode_of(const Step& step) { return static_cast<reference::Pooling>(step.choice("mode")); }

Shape pool_shape(const Signature& s) {
  s.expect_rank(0, 3, 5);
  const reference::Window window = window_over(s.step, s[0]);
  Shape shape = slid_shape(s, s[0], window.kernel, s[0][1]);
  if (mode_of(s.step) == reference::Pooling::avg_padded) return shape;
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    for (Index out = 0; out < shape[axis + 2]; ++out) {
      const Index start = out * window.stride[axis] - window.pad[axis], gap = window.dilation[axis];
      const Index first_tap = (std::max<Index>(-start, 0) + gap - 1) / gap;
      if (first_tap >= window.kernel[axis] || start + first_tap * gap >= s[0][axis + 2]) {
        s.fail(fmt::format("a window lies wholly in the padding, so it has no {}", s.step.word("mode")));
      }
    }
  }
  return shape;
}

double pool_cost(const Signature& s) {
  double taps = 8;
  for (const Index length : window_over(s.step, s[0]).kernel) taps *= static_cast<double>(length);
  return taps;
}

double adaptive_cost(const Signature& s) {
  double taps = 8;
  for (std::size_t axis = 2; axis < s[0].size(); ++axis)
    taps *=
        static_cast<double>(s[0][axis]) / static_cast<double>(std::max<Index>(s.given_shape()[axis], 1)) + 1;
  return taps;
}

}  // namespace

void add_pooling(Table& table) {
  const std::vector<Key> keys = with_window_keys(
      {Key::word("mode", {"max", "avg", "avg_padded"}), Key::dims("kernel", std::nullopt, 1).needed()});
  table.push_back(
      {.name = "pool",
       .summary = "x: the max or the average of each window",
       .keys = keys,
       .shape = pool_shape,
       .evaluate =
           [](const Step& step, Inputs in, const Shape& shape) {
             return reference::pool(in[0], mode_of(step), window_over(step, shape), shape);
           },
       .cost = pool_cost,
       .usage = {.least_rank = 3, .most_rank = 5, .fuses = {.binary = true}, .may_fuse = {.unary = true}}});
  table.push_back({.name = "pool_grad",
                   .summary = "x dy: pooling's gradient",
                   .least_inputs = 2,
                   .most_inputs = 2,
                   .keys = keys,
                   .shape =
                       [](const Signature& s) {
                         s.expect(1, pool_shape(s));
                         return s[0];
                       },
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape& shape) {
                         return reference::pool_grad(in[0], in[1], mode_of(step), window_over(step, shape));
                       },
                   .cost =
                       [](const Signature& s) {
                         return pool_cost(s) * static_cast<double>(count(s[1])) /
                                static_cast<double>(count(s[0]) + 1);
                       },
                   .traits = {.finite_only = true},
                   .usage = {.least_rank = 3, .most_rank = 5, .types = Types::floats}});
  table.push_back(
      {.name = "adaptive_pool",
       .summary = "x: the max or the average of windows that give it other spatial dims",
       .keys = {Key::word("mode", {"max", "avg"}), shape_key()},
       .shape = resized_image,
       .evaluate = [](const Step& step, Inputs in,
                      const Shape& shape) { return reference::adaptive_pool(in[0], mode_of(step), shape); },
       .cost = adaptive_cost,
       .traits = {.is_extension = true},
       .usage = {.least_rank = 3, .most_rank = 5, .fuses = {.binary = true}}});
}

}  // namespace layoutfuzz
