#include <algorithm>

#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

void copy(Builder& b) {
  const Shape shape = b.shape();
  b.copy_types();
  b.data(shape);
  if (b.random().percent(20)) b.step().set("scale", b.factor());
  if (b.random().percent(10)) b.step().set("zero_point", Shape{b.random().between(-5, 9)});
  b.finish(b.random().percent(b.profile().outputs.copy_to_other_dims) ? b.history().refactored(shape)
                                                                      : shape);
}

void concat(Builder& b) {
  Shape shape = b.shape();
  b.types();
  const Index axis = pick_axis(b, shape), first = shape[axis];
  Index total = 0;
  for (Index left = b.random().pick({1, 2, 2, 2, 3, 3, 5}); left > 0; --left) {
    b.data(shape);
    total += shape[axis];
    shape[axis] = b.random().percent(40)  ? first
                  : b.random().percent(4) ? 0
                  : first > 3             ? b.channels()
                                          : b.random().between(1, 3);
    if (bulk(shape) > 6000) shape[axis] = 1;
  }
  shape[axis] = total;
  b.finish(shape);
}

void resample(Builder& b) {
  Shape shape = b.shape();
  b.types();
  b.data(shape);
  pick_mode(b);
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    const Index length = shape[axis];
    shape[axis] = b.random().pick({length, 2 * length, length + 1, (length + 1) / 2, b.extent()});
    if (bulk(shape) > 6000) shape[axis] = std::min(shape[axis], length);
  }
  b.finish(shape);
}

void pad(Builder& b) {
  const Shape x = b.shape();
  b.types();
  b.data(x);
  const std::string_view mode = b.random().percent(40) ? "constant" : pick_mode(b);
  if (mode == "constant" && b.random().percent(60)) b.step().set("value", b.factor());
  Shape shape = x;
  const int padded = b.random().pick({25, 50, 90});
  for (const char* key : {"before", "after"}) {
    Shape widths(x.size(), 0);
    for (std::size_t axis = 0; axis < x.size(); ++axis) {
      if (!b.random().percent(padded) || bulk(shape) > 3000 + bulk(x)) continue;
      Index width = b.random().pick<Index>({1, 1, 2, 3, 8, x[axis]});
      if (mode == "reflect" || mode == "wrap") width = std::min(width, x[axis] - (mode == "reflect" ? 1 : 0));
      if (mode != "constant" && x[axis] == 0) width = 0;
      shape[axis] += widths[axis] = width;
    }
    b.step().set(key, widths);
  }
  b.finish(shape);
}

}  // namespace

void add_movement_rules(Rules& rules) {
  rules.insert(rules.end(), {{"copy", copy}, {"concat", concat}, {"resample", resample}, {"pad", pad}});
}

}  // namespace layoutfuzz
