#include <algorithm>

#include <fmt/core.h>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

Shape copy_shape(const Signature& s) {
  if (s.step.integer("zero_point") > 1 << 24) s.fail("zero_point is above 2^24");
  if (s.target && count(*s.target) != count(s[0]) && s.step.out().empty()) {
    s.fail(fmt::format("'{}' has shape {}, which has not the count of {}", s.step.inputs[0], print(s[0]),
                       print(*s.target)));
  }
  return s.target && count(*s.target) == count(s[0]) ? *s.target : s[0];
}

Shape concat_shape(const Signature& s) {
  const Index axis = s.axis();
  Shape shape = s[0];
  Index length = 0;
  for (std::size_t part = 0; part < s.shapes.size(); ++part) {
    s.expect_rank(part, s.rank(0), s.rank(0));
    length += shape[axis] = s[part][axis];
    s.expect(part, shape);
  }
  shape[axis] = length;
  return shape;
}

Shape shuffle_shape(const Signature& s) {
  if (s[0][s.axis()] % s.step.integer("groups") != 0)
    s.fail(fmt::format("{} groups do not divide axis {} of {}", s.step.integer("groups"), s.axis(),
                       print(s[0])));
  return s[0];
}

reference::Padding padding_of(const Step& step) {
  return static_cast<reference::Padding>(step.choice("mode"));
}

Shape pad_shape(const Signature& s) {
  using enum reference::Padding;
  s.expect_rank(0, 1);
  Shape shape = s[0];
  for (const char* key : {"before", "after"}) {
    const Shape widths = s.step.integers(key);
    if (widths.size() != shape.size())
      s.fail(fmt::format("{} needs a number for each axis of {}", key, print(s[0])));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const reference::Padding mode = padding_of(s.step);
      const Index width = widths[axis], least = mode == reflect ? width + 1 : mode == wrap ? width : 1;
      if (mode != constant && width > 0 && s[0][axis] < least) {
        s.fail(fmt::format("axis {} of {} is too short to pad it by {} with mode={}", axis, print(s[0]),
                           width, s.step.word("mode")));
      }
      shape[axis] += width;
    }
  }
  return shape;
}

}  // namespace

void add_movement(Table& table) {
  // Only some layouts of weights have these in any kernel.
  const auto compensation = [](const char* name) {
    return Key::word(name, {"none", "signed", "zero_point", "both"}).mode().never_drawn();
  };
  table.push_back(
      {.name = "copy",
       .summary = "x: (x - zero_point) * scale, into any shape of equal count",
       .keys = {Key::number("scale", 1), Key::integer("zero_point", 0, -0x1p24), shape_key(),
                compensation("src_compensation"), compensation("dst_compensation"),
                Key::integer("compensation_mask", 1, 1).mode().never_drawn(),
                Key::word("runtime", {"none", "all"}).mode().never_drawn()},
       .shape = copy_shape,
       .evaluate =
           [](const Step& step, Inputs in, const Shape& shape) {
             return reference::copy(in[0], shape, step.real("scale"), step.real("zero_point"));
           },
       .traits = {.elementwise = true, .converts = true, .quantized_inputs = 1, .quantized_result = true},
       .usage = {.fuses = {.sum = true},
                 .quantizers = {{Role::scales, 0, {}},
                                {Role::scales, of_result, {}},
                                {Role::output_scales, of_result, {}},
                                {Role::zero_points, 0, {}},
                                {Role::zero_points, of_result}},
                 .quantizes_floats = true}});
  table.push_back(
      {.name = "flatten",
       .summary = "x: the first dim by the rest",
       .shape =
           [](const Signature& s) {
             s.expect_rank(0, 1);
             return Shape{s[0][0], count({s[0].begin() + 1, s[0].end()})};
           },
       .evaluate = [](const Step&, Inputs in, const Shape& shape) { return reference::copy(in[0], shape); },
       .usage = {.least_rank = 1}});
  table.push_back({.name = "flip",
                   .summary = "x: one axis reversed",
                   .keys = {Key::integer("axis", 0)},
                   .shape = along_axis,
                   .evaluate = [](const Step& step, Inputs in,
                                  const Shape&) { return reference::flip(in[0], step.integer("axis")); },
                   .usage = {.least_rank = 1}});
  table.push_back(
      {.name = "concat",
       .summary = "a b ...: joined along an axis",
       .most_inputs = max_steps,
       .keys = {Key::integer("axis", 0)},
       .shape = concat_shape,
       .evaluate = [](const Step& step, Inputs in,
                      const Shape& shape) { return reference::concat(in, step.integer("axis"), shape); },
       .traits = {.quantized_inputs = max_steps},
       .usage = {.least_rank = 1,
                 .quantizers = {{Role::scales, 0}, {Role::scales, 1}, {Role::scales, 2}},
                 .quantizes_floats = true}});
  table.push_back({.name = "shuffle",
                   .summary = "x: an axis seen as groups, and transposed",
                   .keys = {Key::integer("axis", 1), Key::integer("groups", 1, 1)},
                   .shape = shuffle_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape&) {
                         return reference::shuffle(in[0], step.integer("axis"), step.integer("groups"));
                       },
                   .usage = {.least_rank = 1}});
  table.push_back({.name = "resample",
                   .summary = "x: other spatial dims",
                   .keys = {Key::word("mode", {"nearest", "linear"}), shape_key()},
                   .shape = resized_image,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape& shape) {
                         return step.word("mode") == "nearest" ? reference::resample_nearest(in[0], shape)
                                                               : reference::resample_linear(in[0], shape);
                       },
                   .cost = [](const Signature&) { return 24; },
                   .usage = {.least_rank = 3, .most_rank = 5, .fuses = every_post_op}});
  const auto widths = [](const char* name) { return Key::dims(name, std::nullopt, 0).needed().per_axis(); };
  table.push_back({.name = "pad",
                   .summary = "x: with more elements before and after it on each axis",
                   .keys = {widths("before"), widths("after"), Key::number("value", 0),
                            Key::word("mode", {"constant", "reflect", "edge", "wrap"})},
                   .shape = pad_shape,
                   .evaluate =
                       [](const Step& step, Inputs in, const Shape& shape) {
                         return reference::pad(in[0], step.integers("before"), padding_of(step),
                                               step.real("value"), shape);
                       },
                   .cost = [](const Signature&) { return 8; },
                   .traits = {.is_extension = true},
                   .usage = {.least_rank = 1}});
  table.push_back({.name = "fill",
                   .summary = "x: one number, in the shape of x, which is not read",
                   .keys = {Key::number("value", 0)},
                   .shape = [](const Signature& s) { return s[0]; },
                   .evaluate = [](const Step& step, Inputs,
                                  const Shape& shape) { return reference::fill(shape, step.real("value")); },
                   .traits = {.elementwise = true, .is_extension = true, .ignores_contents = true},
                   .usage = {.in_place = 0}});
}

}  // namespace layoutfuzz
