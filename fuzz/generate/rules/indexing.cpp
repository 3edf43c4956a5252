#include <algorithm>

#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

// Writes the array, the axis and the indices, and gives the shapes of the array and of what those name.
std::pair<Shape, Shape> pick_indexed(Builder& b, bool differ) {
  const Shape x = b.shape();
  b.types();
  b.data(x);
  const Index axis = pick_axis(b, x), length = x[axis];
  Shape named = x;
  named[axis] =
      length == 0 ? 0 : b.random().pick<Index>({1, length, length, (length + 1) / 2, length + 3, b.extent()});
  if (bulk(named) > 6000 + bulk(x) || (differ && named[axis] > length)) named[axis] = length;
  if (b.offer().empty_arrays && b.random().percent(b.profile().shapes.empty_dim)) named[axis] = 0;
  // An index for each element; one list for all, as `index_select` has; or lists that some axes share.
  const int shared = !b.offer().broadcasting     ? 0
                     : differ && named[axis] > 1 ? 100
                                                 : b.random().pick({0, 0, 100, 100, 50});
  Shape index = named;
  for (Index other = 0; other < std::ssize(index); ++other) {
    if (other != axis && b.random().percent(shared)) index[other] = 1;
  }
  b.indices(index, length, differ && named[axis] > 1);
  return {x, named};
}

void gather(Builder& b) {
  const Shape named = pick_indexed(b, false).second;
  b.finish(named);
}

void scatter(Builder& b) {
  // An element that gets different updates has no one right value.
  const bool differ = pick_mode(b) == "write" && b.random().percent(85);
  const auto [x, named] = pick_indexed(b, differ);
  b.data(named);
  b.finish(x);
}

}  // namespace

void add_indexing_rules(Rules& rules) {
  rules.insert(rules.end(), {{"gather", gather}, {"scatter", scatter}});
}

}  // namespace layoutfuzz
