#include <algorithm>

#include "fuzz/generate/rules/rules.hpp"
#include "fuzz/generate/rules/sliding.hpp"
#include "harness/language/operators/sliding.hpp"

namespace layoutfuzz {
namespace {

constexpr Index most_products = 150'000;
constexpr Index most_results = 12'000;

struct Shapes {
  Shape x;
  Shape w;
  Shape y;
};

Shapes pick_shapes(Builder& b) {
  const bool transposed = b.step().op->traits.transposed;
  const Shape x = b.shape();
  Random& random = b.random();
  const Index groups = std::max<Index>(1, random.percent(65)   ? 1
                                          : random.percent(50) ? x[1]
                                                               : pick_divisor(random, x[1]));
  b.step().set("groups", Shape{groups});
  Index outputs = groups == 1 ? b.channels() : random.pick<Index>({1, x[1] / groups, x[1] / groups, 2, 4, 8});
  for (int tries = 0;; ++tries) {
    Shape w = pick_window(b, x, transposed, true);
    const Shape y = slid_shape({b.step()}, x, w, outputs * groups, transposed);
    w.insert(w.begin(), {outputs * groups, x[1] / groups});
    const Index products = bulk(w) * bulk({x[0]}) * bulk(reference::spatial(transposed ? x : y));
    if ((products <= most_products * b.scale() && bulk(y) <= most_results * b.scale()) || tries == 12)
      return {x, w, y};
    if (tries % 2 == 1) outputs = (outputs + 1) / 2;
  }
}

void forward(Builder& b) {
  const auto [x, w, y] = pick_shapes(b);
  b.product_types();
  b.data(x);
  b.weights(w);
  if (b.random().percent(50)) b.parameter({w[0]});
  b.finish(y);
}

void grad_data(Builder& b) {
  const auto [x, w, y] = pick_shapes(b);
  b.product_types();
  b.data(y);
  b.weights(w);
  b.finish(x);
}

void grad_weights(Builder& b) {
  const auto [x, w, y] = pick_shapes(b);
  b.product_types();
  b.data(x);
  b.data(y);
  b.finish_weights(w);
}

// Its kernels take channels in whole blocks, and mostly a window of 3 with a padding of 1.
void depthwise(Builder& b) {
  Random& random = b.random();
  // oneDNN fuses the two only where the array between them would outgrow the cache.
  const bool is_large = b.offer().single_kernels && b.scale() > 1;
  const Index channels = is_large             ? 16 * random.between(3, 4)
                         : random.percent(70) ? 8 * random.between(1, 6)
                                              : std::max<Index>(b.channels(), 1),
              kernel = random.pick({3, 3, 3, 3, 5});
  const Shape x = is_large ? Shape{1, 8, random.between(80, 112), random.between(80, 112)}
                           : Shape{random.between(1, 2), random.between(1, 24), random.between(1, 9),
                                   random.between(1, 12)};
  const Index stride = random.pick({1, 1, 2});
  b.types();
  if (offers(b.offer(), DType::f32) && random.percent(90)) b.set_types(DType::f32, DType::f32);
  b.step()
      .set("dw_stride", Shape{stride})
      .set("dw_pad", Shape{random.percent(85) ? kernel / 2 : random.below(kernel)});
  b.step().set_word("between", random.pick(b.step().op->key("between")->choices));
  b.data(x);
  b.weights({channels, x[1], 1, 1});
  b.parameter({channels, 1, kernel, kernel});
  for (Index biases = random.pick({0, 1, 2, 2}); biases > 0; --biases) b.parameter({channels});
  b.finish({x[0], channels, (x[2] + stride - 1) / stride, (x[3] + stride - 1) / stride});
}

}  // namespace

void add_convolution_rules(Rules& rules) {
  rules.insert(rules.end(), {{"conv", forward},
                             {"deconv", forward},
                             {"conv_depthwise", depthwise},
                             {"conv_grad_data", grad_data},
                             {"deconv_grad_data", grad_data},
                             {"deconv_grad_weights", grad_weights},
                             {"conv_grad_weights", grad_weights}});
}

}  // namespace layoutfuzz
