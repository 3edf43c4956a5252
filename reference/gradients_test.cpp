// Every gradient against central differences of its forward operator.
#include <algorithm>
#include <functional>

#include <gtest/gtest.h>

#include <layoutfuzz/reference/dtype.hpp>
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

// Values of either sign up to `reach`, all different, and none on a kink of any function.
Tensor scattered(const Shape& shape, double phase, double reach = 2) {
  Tensor x{shape, {}};
  for (Index i = 0; i < count(shape); ++i)
    x.values.push_back(reach * std::sin(phase + static_cast<double>(i)));
  return x;
}

Tensor values_of(const Result& result) {
  Tensor x{result.shape, {}};
  for (const Number number : result.numbers) x.values.push_back(number.value);
  return x;
}

// `gradient` should be that of the sum of `dy * forward(x)`.
void expect_gradient(const Result& gradient, const Tensor& x, const Tensor& dy,
                     const std::function<Result(const Tensor&)>& forward) {
  constexpr double step = 1e-5;
  const auto loss = [&](std::size_t position, double nudge) {
    Tensor moved = x;
    moved.values[position] += nudge;
    const Result y = forward(moved);
    double total = 0;
    for (std::size_t i = 0; i < y.numbers.size(); ++i) total += dy.values.at(i) * y.numbers[i].value;
    return total;
  };
  ASSERT_EQ(gradient.shape, x.shape);
  double largest = 0;
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    const double slope = (loss(i, step) - loss(i, -step)) / (2 * step);
    EXPECT_NEAR(gradient.numbers[i].value, slope, 1e-6 * (1 + std::fabs(slope))) << "element " << i;
    largest = std::max(largest, std::fabs(slope));
  }
  EXPECT_GT(largest, 0.01);
}

TEST(Gradient, Deconvolution) {
  const Window window{{3}, {2}, {2}, {1}};
  const Tensor x = scattered({2, 4, 3}, 1), w = scattered({6, 2, 3}, 2), bias = scattered({6}, 3),
               dy = scattered({2, 6, 7}, 4);
  expect_gradient(deconv_grad_data(dy, w, window, 2, x.shape), x, dy,
                  [&](const Tensor& at) { return deconv(at, w, &bias, window, 2, dy.shape); });
  expect_gradient(deconv_grad_weights(x, dy, window, 2, w.shape), w, dy,
                  [&](const Tensor& at) { return deconv(x, at, &bias, window, 2, dy.shape); });
  expect_gradient(bias_grad(dy), bias, dy,
                  [&](const Tensor& at) { return deconv(x, w, &at, window, 2, dy.shape); });
}

TEST(Gradient, PreluLrnAndResampling) {
  const Tensor x = scattered({2, 4, 3, 5}, 1), dy = scattered(x.shape, 2), slope = scattered({4, 1, 1}, 3),
               wider = scattered({2, 4, 7, 3}, 4);
  expect_gradient(prelu_grad(x, slope, dy)[0], x, dy, [&](const Tensor& at) { return prelu(at, slope); });
  expect_gradient(prelu_grad(x, slope, dy)[1], slope, dy, [&](const Tensor& at) { return prelu(x, at); });
  for (const bool other : {false, true}) {
    expect_gradient(lrn_grad(x, dy, other, 3, 0.5, 0.75, 2), x, dy,
                    [&](const Tensor& at) { return lrn(at, other, 3, 0.5, 0.75, 2); });
    expect_gradient(resample_grad(wider, other, x.shape), x, wider, [&](const Tensor& at) {
      return (other ? resample_linear : resample_nearest)(at, wider.shape);
    });
  }
}

TEST(Gradient, GroupNormFromItsStatistics) {
  const Tensor x = scattered({2, 4, 3}, 1), dy = scattered(x.shape, 2), scale = scattered({4}, 3);
  const std::vector<Result> statistics = run_statistics(x, {2, 2});
  const Tensor mean = values_of(statistics[0]), variance = values_of(statistics[1]);
  const std::vector<Result> gradients = group_norm_grad(x, dy, 2, {&scale, nullptr, &mean, &variance, 0.125});
  const auto forward = [](const Tensor& data, const Tensor& factor, const Tensor& shift) {
    return group_norm(data, 2, {&factor, &shift, nullptr, nullptr, 0.125});
  };
  expect_gradient(gradients[0], x, dy, [&](const Tensor& at) { return forward(at, scale, scale); });
  expect_gradient(gradients[1], scale, dy, [&](const Tensor& at) { return forward(x, at, scale); });
  expect_gradient(gradients[2], scale, dy, [&](const Tensor& at) { return forward(x, scale, at); });
}

TEST(Gradient, BatchNormThroughARelu) {
  const Tensor x = scattered({3, 2, 2}, 1), dy = scattered(x.shape, 2), scale = scattered({2}, 3),
               shift = scattered({2}, 4, 0.5);
  const std::vector<Result> statistics = channel_statistics(x);
  const Tensor mean = values_of(statistics[0]), variance = values_of(statistics[1]);
  const auto forward = [&](const Tensor& at, const Tensor& by) {
    return eltwise(unary_function("relu"), values_of(batch_norm(at, {&scale, &by, nullptr, nullptr, 0.125})),
                   0, 0);
  };
  const std::vector<Result> gradients =
      batch_norm_relu_grad(x, dy, {&scale, &shift, &mean, &variance, 0.125});
  expect_gradient(gradients[0], x, dy, [&](const Tensor& at) { return forward(at, shift); });
  expect_gradient(gradients[2], shift, dy, [&](const Tensor& at) { return forward(x, at); });
}

TEST(Gradient, Eltwise) {
  for (const UnaryFunction& function : unary_functions()) {
    SCOPED_TRACE(function.name);
    ASSERT_EQ(function.derivative == nullptr, function.name == "round");
    if (function.derivative == nullptr) continue;
    Tensor x = scattered({20}, 1, 4);
    if (function.name == "sqrt" || function.name == "log" || function.name == "pow") {
      for (double& value : x.values) value += 4.5;
    }
    const Tensor dy = scattered({20}, 2);
    expect_gradient(eltwise_grad(function, x, dy, 0.75, 2.5), x, dy,
                    [&](const Tensor& at) { return eltwise(function, at, 0.75, 2.5); });
  }
}

TEST(Gradient, Convolution) {
  const struct {
    Shape x, w, y;
    Window window;
    Index groups;
  } cases[] = {
      {{2, 3, 7}, {2, 3, 3}, {2, 2, 4}, {{3}, {2}, {1}, {1}}, 1},
      {{2, 4, 5, 4}, {6, 2, 2, 3}, {2, 6, 3, 3}, {{2, 3}, {1, 2}, {2, 1}, {0, 2}}, 2},
      {{1, 2, 3, 3, 4}, {2, 1, 2, 1, 2}, {1, 2, 3, 2, 1}, {{2, 1, 2}, {1, 2, 1}, {1, 1, 3}, {1, 0, 0}}, 2},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(testing::PrintToString(c.x));
    const Tensor x = scattered(c.x, 1), w = scattered(c.w, 2), dy = scattered(c.y, 3);
    expect_gradient(conv_grad_data(dy, w, c.window, c.groups, c.x), x, dy,
                    [&](const Tensor& at) { return conv(at, w, nullptr, c.window, c.groups, c.y); });
    expect_gradient(conv_grad_weights(x, dy, c.window, c.groups, c.w), w, dy,
                    [&](const Tensor& at) { return conv(x, at, nullptr, c.window, c.groups, c.y); });
  }
}

TEST(Gradient, Dense) {
  const Tensor x = scattered({3, 2, 2}, 1), w = scattered({5, 2, 2}, 2), dy = scattered({3, 5}, 3);
  expect_gradient(dense_grad_data(dy, w, x.shape), x, dy,
                  [&](const Tensor& at) { return dense(at, w, nullptr); });
  expect_gradient(dense_grad_weights(x, dy, w.shape), w, dy,
                  [&](const Tensor& at) { return dense(x, at, nullptr); });
}

TEST(Gradient, HardswishMayBeDividedBySixLast) {
  const auto functions = unary_functions();
  const auto hardswish = std::find_if(functions.begin(), functions.end(),
                                      [](const UnaryFunction& one) { return one.name == "hardswish"; });
  const Number dx = eltwise_grad(*hardswish, {{1}, {0}}, {{1}, {-0.9F}}, 0, 0).numbers[0];
  EXPECT_EQ(dx.value, -0.45F);
  EXPECT_TRUE(storable(dx, DType::f32).contains(-0.9F * 3 / 6));
}

TEST(Gradient, Pooling) {
  const Window overlapping{{3, 2}, {2, 1}, {1, 2}, {1, 1}};
  const Tensor x = scattered({2, 2, 5, 4}, 1), dy = scattered({2, 2, 3, 4}, 2);
  for (const Pooling mode : {Pooling::max, Pooling::avg, Pooling::avg_padded}) {
    SCOPED_TRACE(static_cast<int>(mode));
    expect_gradient(pool_grad(x, dy, mode, overlapping), x, dy,
                    [&](const Tensor& at) { return pool(at, mode, overlapping, dy.shape); });
  }
}

TEST(Gradient, Softmax) {
  const Tensor x = scattered({2, 3, 4}, 1), dy = scattered(x.shape, 2);
  for (const bool logarithm : {false, true}) {
    for (Index axis = 0; axis < 3; ++axis) {
      SCOPED_TRACE(testing::Message() << "axis " << axis << ", logarithm " << logarithm);
      const auto forward = [&](const Tensor& at) { return softmax(at, axis, logarithm); };
      expect_gradient(softmax_grad(values_of(forward(x)), dy, axis, logarithm), x, dy, forward);
    }
  }
}

TEST(Gradient, BatchNormInTraining) {
  const Tensor x = scattered({2, 3, 4}, 1), dy = scattered(x.shape, 2);
  const Tensor scale = scattered({3}, 3.5), shift = scattered({3}, 4);
  Tensor mean{{3}, {0, 0, 0}}, variance = mean;
  for (std::size_t i = 0; i < 24; ++i) mean.values[i / 4 % 3] += x.values[i] / 8;
  for (std::size_t i = 0; i < 24; ++i)
    variance.values[i / 4 % 3] += std::pow(x.values[i] - mean.values[i / 4 % 3], 2) / 8;

  const std::vector<Result> gradients = batch_norm_grad(x, dy, {&scale, nullptr, &mean, &variance, 0.125});
  const auto forward = [](const Tensor& data, const Tensor& times, const Tensor& plus) {
    return batch_norm(data, {&times, &plus, nullptr, nullptr, 0.125});
  };
  expect_gradient(gradients[0], x, dy, [&](const Tensor& at) { return forward(at, scale, shift); });
  expect_gradient(gradients[1], scale, dy, [&](const Tensor& at) { return forward(x, at, shift); });
  expect_gradient(gradients[2], shift, dy, [&](const Tensor& at) { return forward(x, scale, at); });
}

TEST(Gradient, LayerNorm) {
  const Tensor x = scattered({2, 3, 4}, 1), dy = scattered(x.shape, 2);
  const Tensor scale = scattered({4}, 3.5), shift = scattered({4}, 4);
  Tensor mean{{2, 3}, std::vector<double>(6)}, variance = mean;
  for (std::size_t i = 0; i < 24; ++i) mean.values[i / 4] += x.values[i] / 4;
  for (std::size_t i = 0; i < 24; ++i)
    variance.values[i / 4] += std::pow(x.values[i] - mean.values[i / 4], 2) / 4;

  const std::vector<Result> gradients = layer_norm_grad(x, dy, {&scale, nullptr, &mean, &variance, 0.125});
  const auto forward = [](const Tensor& data, const Tensor& times, const Tensor& plus) {
    return layer_norm(data, {&times, &plus, nullptr, nullptr, 0.125});
  };
  expect_gradient(gradients[0], x, dy, [&](const Tensor& at) { return forward(at, scale, shift); });
  expect_gradient(gradients[1], scale, dy, [&](const Tensor& at) { return forward(x, at, shift); });
  expect_gradient(gradients[2], shift, dy, [&](const Tensor& at) { return forward(x, scale, at); });
}

}  // namespace
}  // namespace layoutfuzz::reference
