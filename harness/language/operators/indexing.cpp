#include <fmt/core.h>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

// The shape of the elements that the indices name: that of `x`, with their number along the axis.
Shape indexed_shape(const Signature& s) {
  const Index axis = s.axis();
  s.expect_rank(1, s.rank(0), s.rank(0));
  Shape shape = s[0];
  shape[axis] = s[1][axis];
  s.expect_broadcasts(1, shape);
  if (s[0][axis] == 0 && count(shape) > 0)
    s.fail(fmt::format("axis {} of {} is empty, so it has no index", axis, print(s[0])));
  return shape;
}

Shape scatter_shape(const Signature& s) {
  s.expect(2, indexed_shape(s));
  return s[0];
}

Shape argmax_shape(const Signature& s) {
  Shape shape = s[0];
  if (shape[s.axis()] == 0)
    s.fail(fmt::format("axis {} of {} is empty, so it has no max", s.axis(), print(s[0])));
  shape[s.axis()] = 1;
  return shape;
}

}  // namespace

void add_indexing(Table& table) {
  table.push_back({.name = "gather",
                   .summary = "x index: the elements at those indices of an axis",
                   .least_inputs = 2,
                   .most_inputs = 2,
                   .keys = {Key::integer("axis", 0)},
                   .shape = indexed_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape& shape) {
                         return reference::take_along_axis(in[0], in[1], step.integer("axis"), shape);
                       },
                   .traits = {.is_extension = true, .index_input = 1},
                   .usage = {.least_rank = 1}});
  table.push_back({.name = "scatter",
                   .summary = "x index updates: x with the updates put or added at those indices of an axis",
                   .least_inputs = 3,
                   .most_inputs = 3,
                   .keys = {Key::integer("axis", 0), Key::word("mode", {"write", "add"})},
                   .shape = scatter_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape&) {
                         return reference::put_along_axis(in[0], in[1], in[2], step.integer("axis"),
                                                          step.word("mode") == "add");
                       },
                   .cost = [](const Signature&) { return 8; },
                   .traits = {.is_extension = true, .index_input = 1},
                   .usage = {.least_rank = 1, .in_place = 0}});
  table.push_back({.name = "argmax",
                   .summary = "x: the first index of the max along an axis, which stays as 1",
                   .keys = {Key::integer("axis", std::nullopt)},
                   .shape = argmax_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape& shape) {
                         return reference::argmax(in[0], Signature{step, {shape}}.axis(), shape);
                       },
                   .traits = {.is_extension = true, .gives_indices = true},
                   .usage = {.least_rank = 1}});
}

}  // namespace layoutfuzz
