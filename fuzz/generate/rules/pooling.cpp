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

}  // namespace

void add_pooling_rules(Rules& rules) {
  rules.insert(rules.end(), {{"pool", pool}, {"pool_grad", pool_grad}});
}

}  // namespace layoutfuzz
