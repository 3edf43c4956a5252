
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
  if (random.percent(products.empty_dim))
    sizes[random.percent(products.empty_dim_is_rows) ? 0 : random.below(3)] = 0;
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
  const bool is_any_shape = happens(b.random(), b.profile().products.of_any_shape) && count(sizes) > 0;
  if (is_any_shape) {
    const Shape x = b.shape(2, 4);
    batch.assign(x.begin(), x.end() - 2);
    sizes = {x.end()[-2], x.back(), b.random().percent(25) ? x.back() : sizes[2]};
    while (bulk(x) * sizes[2] > most_matmul_products && sizes[2] > 1) sizes[2] /= 2;
  }
  // Groups of scales need a depth that they divide, and so do blocks of columns.
  if (b.product_types() && b.random().percent(b.profile().attributes.whole_groups)) {
    for (const std::size_t axis : {1, 2}) {
      const Index unit = b.random().pick({16, 32, 32, 64});
      if (axis == 1 || b.random().percent(is_tiny_float(b.result_type()) ? 90 : 30))
        sizes[axis] = (sizes[axis] + unit - 1) / unit * unit;
    }
  }
  const Shape left = !is_any_shape && b.random().percent(20) ? b.broadcast_from(batch) : batch;
  const Shape right = is_any_shape && b.random().percent(50) ? Shape()
                      : b.random().percent(40)               ? b.broadcast_from(batch)
                                                             : batch;
  const Shape result = joined(broadcast_shape(left, right), {sizes[0], sizes[2]});
  b.data(joined(left, {sizes[0], sizes[1]}));
  b.weights(joined(right, {sizes[1], sizes[2]}));
  if (b.random().percent(b.profile().products.bias))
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

// Transposes and leading dimensions come of the operands' layouts and pasts, and beta is a sum post-op.
void gemm(Builder& b) {
  using enum DType;
  using Role = Attribute::Role;
  Random& random = b.random();
  const Shape sizes = pick_sizes(b, 1);
  b.types();
  const Offer& offer = b.offer();
  const bool is_int8 =
      offer.mixed_types && offers(offer, s8) && offers(offer, u8) && offers(offer, s32) && random.percent(50);
  const DType a = is_int8 ? random.pick({u8, s8}) : offers(offer, f32) && random.percent(90) ? f32 : b.type();
  b.set_types(a, is_int8 ? s32 : a);
  const auto bytes = [](DType type) { return type == u8 ? Domain{0, 255} : Domain{-128, 127}; };
  const auto factor = [&](Shape shape, DType type, Domain usual) {
    Wish wish{.shape = std::move(shape), .dtype = type, .layout = random.percent(45) ? "ba" : ""};
    if (is_int8) wish.domain = random.percent(30) ? bytes(type) : usual;
    wish.fills_domain = is_int8;
    return wish;
  };
  b.input_at(0, factor({sizes[0], sizes[1]}, a, a == u8 ? bytes(u8) : Domain{-60, 60}));
  b.input_at(1, factor({sizes[1], sizes[2]}, is_int8 ? s8 : a, {-16, 16, 2}));
  if (random.percent(is_int8 ? 60 : 3))
    b.input_at(2, {.shape = random.pick({Shape{1}, Shape{sizes[2]}, Shape{sizes[0], 1}}),
                   .dtype = is_int8 ? s32 : a,
                   .layout = ""});
  const auto scalar = [&](int percent, Role role, int target, DType type, Domain domain) {
    if (offers(offer, Extension::attributes) && offer.mixed_types && random.percent(percent))
      b.attribute({role, target}, {.shape = {1}, .dtype = type, .domain = domain, .fills_domain = true});
  };
  scalar(40, Role::scales, 0, f32, random.percent(70) ? Domain{-2, 2, 1, true} : Domain{-3, 3});
  scalar(is_int8 ? 40 : 0, Role::zero_points, 0, a, bytes(a));
  scalar(is_int8 ? 40 : 0, Role::zero_points, 1, s8, bytes(s8));
  b.finish({sizes[0], sizes[2]});
}

struct DenseShapes {
  Shape x;
  Shape w;
  Shape y;
};

DenseShapes pick_dense(Builder& b) {
  Shape sizes = pick_sizes(b, 1);
  const Shape x = b.random().percent(std::max(50, b.profile().products.of_any_shape))
                      ? b.shape(2, 5)
                      : Shape{sizes[0], sizes[1]};
  // With few rows, nearly all of the budget would go into the weights.
  const Index scale = std::min(b.scale(), 6 * bulk({x[0]}));
  while (bulk(x) * sizes[2] > most_matmul_products * scale && sizes[2] > 1) sizes[2] /= 2;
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
                             {"gemm", gemm},
                             {"dense", dense},
                             {"dense_grad_data", dense_grad_data},
                             {"dense_grad_weights", dense_grad_weights}});
}

}  // namespace layoutfuzz
