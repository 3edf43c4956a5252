
#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

constexpr Index most_matmul_products = 300'000;

// Rows, depth and columns. A product of a vector has kernels of its own, and so has a long dim.
Shape pick_sizes(Builder& b, Index batch) {
  Random& random = b.random();
  const Profile::Products& products = b.profile().products;
  Shape sizes(3);
  for (Index& size : sizes) size = random.percent(22) ? 1 : random.percent(65) ? b.channels() : b.extent();
  const Index kept = random.below(3);
  if (random.percent(products.long_dim)) {
    sizes[kept] = b.long_extent();
    if (random.percent(50)) sizes[(kept + random.between(1, 2)) % 3] = 1;
  }
  while (count(sizes) * batch > most_matmul_products * b.scale() / products.smaller_by) {
    const Index axis = random.below(3);
    if (axis != kept || random.percent(10)) sizes[axis] = (sizes[axis] + 1) / 2;
  }
  if (random.percent(2)) sizes[random.percent(products.empty_dim_is_rows) ? 0 : random.below(3)] = 0;
  return sizes;
}

Shape joined(Shape first, const Shape& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

void matmul(Builder& b) {
  Shape batch(b.random().weighted({55, 25, 15, 5}));
  for (Index& dim : batch) dim = b.random().between(1, 3);
  Shape sizes = pick_sizes(b, count(batch));
  // Groups of scales need a depth that they divide, and so do blocks of columns.
  if (b.product_types() && b.random().percent(b.profile().attributes.whole_groups)) {
    for (const std::size_t axis : {1, 2}) {
      const Index unit = b.random().pick({16, 32, 32, 64});
      if (axis == 1 || b.random().percent(30)) sizes[axis] = (sizes[axis] + unit - 1) / unit * unit;
    }
  }
  const Shape left = b.random().percent(20) ? b.broadcast_from(batch) : batch,
              right = b.random().percent(40) ? b.broadcast_from(batch) : batch;
  const Shape result = joined(broadcast_shape(left, right), {sizes[0], sizes[2]});
  b.data(joined(left, {sizes[0], sizes[1]}));
  b.weights(joined(right, {sizes[1], sizes[2]}));
  if (b.random().percent(35))
    b.parameter(b.random().percent(60) ? Shape{sizes[2]} : b.broadcast_from(result));
  b.finish(result);
  const std::string runtime = b.written().word("runtime");
  if (runtime == "none" || !b.random().percent(b.profile().modes.other_sizes)) return;
  const char letter = b.random().pick(runtime);
  Shape other = letter == 'n' ? joined(right, {sizes[1], sizes[2]}) : joined(left, {sizes[0], sizes[1]});
  other[letter == 'b' ? 0 : other.size() - (letter == 'm' ? 2 : 1)] =
      letter == 'b' ? b.extent() : b.channels();
  b.attempt([&] { b.repeat_resized(letter == 'n' ? 1 : 0, other); });
}

struct DenseShapes {
  Shape x;
  Shape w;
  Shape y;
};

DenseShapes pick_dense(Builder& b) {
  Shape sizes = pick_sizes(b, 1);
  const Shape x = b.random().percent(50) ? b.shape(2, 5) : Shape{sizes[0], sizes[1]};
  while (bulk(x) * sizes[2] > most_matmul_products * b.scale() && sizes[2] > 1) sizes[2] /= 2;
  return {x, joined({sizes[2]}, {x.begin() + 1, x.end()}), {x[0], sizes[2]}};
}

void dense(Builder& b) {
  const auto [x, w, y] = pick_dense(b);
  b.product_types();
  b.data(x);
  b.weights(b.random().percent(b.profile().products.flat_weights)
                ? Shape{w[0], count({w.begin() + 1, w.end()})}
                : w);
  if (b.random().percent(50)) b.parameter({w[0]});
  b.finish(y);
}

void dense_grad_data(Builder& b) {
  const auto [x, w, y] = pick_dense(b);
  b.product_types();
  b.data(y);
  b.weights(w);
  b.finish(x);
}

void dense_grad_weights(Builder& b) {
  const auto [x, w, y] = pick_dense(b);
  b.product_types();
  b.data(x);
  b.data(y);
  b.finish_weights(w);
}

}  // namespace

void add_matmul_rules(Rules& rules) {
  rules.insert(rules.end(), {{"matmul", matmul},
                             {"dense", dense},
                             {"dense_grad_data", dense_grad_data},
                             {"dense_grad_weights", dense_grad_weights}});
}

}  // namespace layoutfuzz
