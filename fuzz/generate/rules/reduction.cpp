#include <algorithm>

#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

void reduce(Builder& b) {
  const Shape shape = b.shape();
  b.types();
  b.data(shape);
  if (count(shape) > 0 && b.step().op->key("mode") != nullptr) pick_mode(b);
  for (const char* key : {"p", "eps"}) {
    if (b.step().op->key(key) != nullptr) pick_usual(b, key);
  }
  // Any axes, or all from some axis on; and one that is longer than 1, if there is such.
  const Index rank = std::ssize(shape), from = b.random().percent(40) ? b.random().below(rank) : rank;
  Shape axes, result = shape;
  for (Index axis = 0; axis < rank; ++axis) {
    if (from < rank ? axis >= from : b.random().percent(40)) axes.push_back(axis);
  }
  for (const Index axis : axes) result[axis] = 1;
  if (axes.empty() || result == shape) axes = {std::max_element(shape.begin(), shape.end()) - shape.begin()};
  result[axes[0]] = 1;
  b.step().set("axes", axes);
  b.finish(result);
}

}  // namespace

void add_reduction_rules(Rules& rules) { rules.push_back({"reduce", reduce}); }

}  // namespace layoutfuzz
