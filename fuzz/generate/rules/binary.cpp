#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

void binary(Builder& b) {
  const Shape shape = b.shape();
  b.types(Types::any);
  const Shape left = b.random().percent(15) ? b.broadcast_from(shape) : shape;
  const Shape right = b.random().percent(45) ? b.broadcast_from(shape) : shape;
  b.data(left);
  b.data(right, b.step().op->name == "div" ? std::optional(positive) : std::nullopt);
  b.finish(broadcast_shape(left, right), all_fusions, 0);
}

void prelu(Builder& b) {
  const Shape shape = b.shape(0, 6);
  b.types(Types::any);
  b.data(shape);
  b.data(b.broadcast_from(shape));
  b.finish(shape);
}

}  // namespace

void add_binary_rules(Rules& rules) {
  rules.insert(rules.end(), {{"binary", 34, 30, binary}, {"prelu", 3, 4, prelu}});
}

}  // namespace layoutfuzz
