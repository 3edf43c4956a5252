#include <algorithm>

#include "fuzz/generate/rules/rules.hpp"
#include "fuzz/generate/rules/sliding.hpp"

namespace layoutfuzz {
namespace {

// Writes the image and the keys, and gives the shapes of the image and the result.
std::pair<Shape, Shape> pick_pooling(Builder& b) {
  const Shape x = b.shape();
  b.types();
  b.data(x);
  const bool wide = pick_mode(b) == "avg_padded";
  // A dilated window can step over the whole image, and only one mode allows that.
  while (true) {
    b.step().set("kernel", pick_window(b, x, false, wide));
    try {
      const Shape y = find_operator("pool")->shape({b.step(), {x}})[0];
      if (bulk(y) <= 6000 + 2 * bulk(x)) return {x, y};
    } catch (const InvalidProgram&) {
      continue;
    }
  }
}

void pool(Builder& b) {
  const Shape y = pick_pooling(b).second;
  b.finish(y);
}

void pool_grad(Builder& b) {
  const auto [x, y] = pick_pooling(b);
  b.data(y);
  b.finish(x);
}

void adaptive_pool(Builder& b) {
  Shape shape = b.shape();
  b.types();
  b.data(shape);
  pick_mode(b);
  const bool is_even = b.random().percent(35);
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    const Index length = shape[axis];
    shape[axis] = is_even ? pick_divisor(b.random(), length)
                          : b.random().pick({Index{1}, length, length + 1, (2 * length + 2) / 3, b.extent()});
    if (bulk(shape) > 6000) shape[axis] = std::min(shape[axis], length);
  }
  b.finish(shape);
}

}  // namespace

void add_pooling_rules(Rules& rules) {
  rules.insert(rules.end(), {{"pool", pool}, {"pool_grad", pool_grad}, {"adaptive_pool", adaptive_pool}});
}

}  // namespace layoutfuzz
