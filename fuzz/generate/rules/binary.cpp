#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

void binary(Builder& b) {
  const Shape shape = b.shape();
  b.types();
  const Shape left = b.random().percent(15) ? b.broadcast_from(shape) : shape;
  const Shape right = b.random().percent(45) ? b.broadcast_from(shape) : shape;
  b.data(left);
  b.data(right);
  b.finish(broadcast_shape(left, right));
}

void select(Builder& b) {
  const Shape shape = b.shape();
  b.types();
  b.data(shape);
  b.data(b.random().percent(55) ? b.broadcast_from(shape) : shape);
  b.condition(b.random().percent(20) ? b.broadcast_from(shape) : shape);
  b.finish(shape);
}

}  // namespace

void add_binary_rules(Rules& rules) { rules.insert(rules.end(), {{"binary", binary}, {"select", select}}); }

}  // namespace layoutfuzz
