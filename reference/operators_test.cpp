// Each expected value is worked out from the operator's definition, not taken from its output.
#include <map>

#include <gtest/gtest.h>

#include <layoutfuzz/reference/dtype.hpp>
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

using Values = std::vector<double>;

testing::AssertionResult near(const Result& result, const Values& expected, double tolerance = 1e-6) {
  if (result.numbers.size() != expected.size())
    return testing::AssertionFailure() << result.numbers.size() << " elements, not " << expected.size();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::fabs(result.numbers[i].value - expected[i]) <= tolerance))
      return testing::AssertionFailure()
             << "element " << i << " is " << result.numbers[i].value << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

// The values, with no error allowed to a subject.
testing::AssertionResult exactly(const Result& result, const Values& expected) {
  for (const Number number : result.numbers) {
    if (number.bound != 0)
      return testing::AssertionFailure() << number.value << " has bound " << number.bound;
  }
  return near(result, expected, 0);
}

// 1, 2, 3 and so on.
Tensor counting(const Shape& shape) {
  Tensor x{shape, {}};
  for (Index i = 1; i <= count(shape); ++i) x.values.push_back(static_cast<double>(i));
  return x;
}

Window line(Index kernel, Index stride = 1, Index dilation = 1, Index pad = 0) {
  return {{kernel}, {stride}, {dilation}, {pad}};
}

// Each value, or -1 where none is promised.
Values promised(const Result& result) {
  Values values;
  for (const Number number : result.numbers) values.push_back(number.specified() ? number.value : -1);
  return values;
}

TEST(Movement, PadAndFill) {
  const auto padded = [](Padding mode) { return pad(counting({3}), {2}, mode, 9, {6}); };
  EXPECT_TRUE(exactly(padded(Padding::constant), {9, 9, 1, 2, 3, 9}));
  EXPECT_TRUE(exactly(padded(Padding::reflect), {3, 2, 1, 2, 3, 2}));
  EXPECT_TRUE(exactly(padded(Padding::edge), {1, 1, 1, 2, 3, 3}));
  EXPECT_TRUE(exactly(padded(Padding::wrap), {2, 3, 1, 2, 3, 1}));
  EXPECT_TRUE(exactly(pad(counting({1, 2}), {1, 0}, Padding::constant, 0, {2, 3}), {0, 0, 0, 1, 2, 0}));
  EXPECT_TRUE(exactly(fill({2}, 0.5), {0.5, 0.5}));
}

TEST(Indexing, Gather) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(exactly(take_along_axis(x, {{2, 2}, {2, 0, 1, 1}}, 1, {2, 2}), {3, 1, 5, 5}));
  EXPECT_TRUE(exactly(take_along_axis(x, {{1, 3}, {-1, 4, 0x1p31 - 1}}, 1, {2, 3}), {3, 2, 2, 6, 5, 5}));
  EXPECT_TRUE(exactly(take_along_axis(x, {{1, 1}, {1}}, 0, {1, 3}), {4, 5, 6}));
}

TEST(Indexing, Scatter) {
  const Tensor x = counting({2, 3}), index{{1, 2}, {2, -1}}, updates{{2, 2}, {7, 7, 8, 9}};
  EXPECT_TRUE(exactly(put_along_axis(x, index, updates, 1, true), {1, 2, 17, 4, 5, 23}));
  EXPECT_EQ(promised(put_along_axis(x, index, updates, 1, false)), (Values{1, 2, 7, 4, 5, -1}));
  EXPECT_TRUE(
      exactly(put_along_axis(x, {{1, 3}, {1, 0, 1}}, {{1, 3}, {7, 8, 9}}, 0, false), {1, 8, 3, 7, 5, 9}));
}

TEST(Indexing, Argmax) {
  const Tensor x{{2, 3}, {4, 7, 7, -infinity, -infinity, -infinity}};
  EXPECT_TRUE(exactly(argmax(x, 1, {2, 1}), {1, 0}));
  EXPECT_TRUE(exactly(argmax({{2, 2}, {1, 5, 2, 3}}, 0, {1, 2}), {1, 0}));
}

TEST(Indexing, PromisesNothingThatAnErrorCouldDecide) {
  const Tensor x = counting({2, 2}), unknown{{2, 1}, {NAN, 1}};
  const Tensor doubtful{.shape = {2, 1}, .values = {0, 1}, .bounds = {1, 0}};
  for (const Tensor& index : {doubtful, unknown}) {
    EXPECT_EQ(promised(take_along_axis(x, index, 1, {2, 1})), (Values{-1, 4}));
    EXPECT_EQ(promised(put_along_axis(x, index, {{2, 1}, {8, 9}}, 1, false)), (Values{-1, -1, 3, 9}));
  }
  const Tensor close{
      .shape = {4, 2}, .values = {1, 1, 1, 1.25, 1, 3, NAN, 1}, .bounds = {0, 0.5, 0.5, 0, 0.5, 0.5, 0, 0}};
  EXPECT_EQ(promised(argmax(close, 1, {4, 1})), (Values{-1, -1, 1, -1}));
  EXPECT_EQ(take_along_axis(close, {{1, 1}, {1}}, 1, {4, 1})[0].bound, 0.5);
  EXPECT_EQ(pad(close, {0, 0}, Padding::edge, 0, {4, 3})[2].bound, 0.5);
  const Tensor twice{.shape = {2}, .values = {5, 5}, .bounds = {0, 0.5}};
  EXPECT_EQ(put_along_axis(counting({1}), {{2}, {0, 0}}, twice, 0, false)[0].bound, 0.5);
  EXPECT_GE(put_along_axis(counting({1}), {{2}, {0, 0}}, twice, 0, true)[0].bound, 0.5);
}

TEST(AdaptivePooling, HasWindowsThatMayOverlap) {
  EXPECT_TRUE(exactly(adaptive_pool(counting({1, 1, 5}), Pooling::max, {1, 1, 3}), {2, 4, 5}));
  EXPECT_TRUE(near(adaptive_pool(counting({1, 1, 5}), Pooling::avg, {1, 1, 3}), {1.5, 3, 4.5}));
  EXPECT_TRUE(near(adaptive_pool(counting({1, 1, 2, 2}), Pooling::avg, {1, 1, 1, 3}), {2, 2.5, 3}));
}

TEST(Movement, Copy) {
  EXPECT_TRUE(exactly(copy(counting({2, 2}), {4}), {1, 2, 3, 4}));
  EXPECT_TRUE(exactly(copy(counting({3}), {3}, 0.5, 2), {-0.5, 0, 0.5}));
}

TEST(Movement, FlipShuffleAndConcat) {
  EXPECT_TRUE(exactly(flip(counting({2, 3}), 0), {4, 5, 6, 1, 2, 3}));
  EXPECT_TRUE(exactly(flip(counting({2, 3}), 1), {3, 2, 1, 6, 5, 4}));
  EXPECT_TRUE(exactly(shuffle(counting({1, 6}), 1, 2), {1, 4, 2, 5, 3, 6}));
  EXPECT_TRUE(exactly(shuffle(counting({4, 2}), 0, 2), {1, 2, 5, 6, 3, 4, 7, 8}));
  const std::vector<Tensor> parts{counting({2, 2}), counting({2, 0}), {{2, 1}, {8, 9}}};
  EXPECT_TRUE(exactly(concat(parts, 1, {2, 3}), {1, 2, 8, 3, 4, 9}));
}

TEST(Movement, ResampleAlignsTheCentresOfElements) {
  EXPECT_TRUE(exactly(resample_nearest(counting({1, 1, 2}), {1, 1, 4}), {1, 1, 2, 2}));
  EXPECT_TRUE(exactly(resample_nearest(counting({1, 2, 6}), {1, 2, 2}), {2, 5, 8, 11}));
  EXPECT_TRUE(near(resample_linear({{1, 1, 2}, {0, 8}}, {1, 1, 4}), {0, 2, 6, 8}));
  EXPECT_TRUE(near(resample_linear(counting({1, 2, 2, 2}), {1, 2, 1, 1}), {2.5, 6.5}));
  EXPECT_TRUE(near(resample_linear(counting({1, 1, 2, 2}), {1, 1, 1, 4}), {2, 2.25, 2.75, 3}));
}

TEST(Binary, EveryFunction) {
  const std::map<std::string_view, Values> expected{
      {"add", {1, 8, 10}}, {"sub", {-7, 0, 2}}, {"mul", {-12, 16, 24}}, {"div", {-0.75, 1, 1.5}},
      {"min", {-3, 4, 4}}, {"max", {4, 4, 6}},  {"ge", {0, 1, 1}},      {"gt", {0, 0, 1}},
      {"le", {1, 1, 0}},   {"lt", {1, 0, 0}},   {"eq", {0, 1, 0}},      {"ne", {1, 0, 1}}};
  ASSERT_EQ(binary_functions().size(), expected.size());
  for (const BinaryFunction& function : binary_functions()) {
    EXPECT_TRUE(exactly(binary(function, {{3}, {-3, 4, 6}}, {{}, {4}}, {3}), expected.at(function.name)))
        << function.name;
  }
}

TEST(Binary, BroadcastsBothSides) {
  EXPECT_TRUE(exactly(binary(binary_functions()[0], {{2, 1}, {10, 20}}, counting({3}), {2, 3}),
                      {11, 12, 13, 21, 22, 23}));
  EXPECT_TRUE(exactly(prelu({{2, 2}, {-1, 2, 3, -4}}, {{2, 1}, {5, 0.5}}), {-5, 2, 3, -2}));
}

TEST(Eltwise, EveryFunction) {
  const struct {
    std::string_view name;
    double alpha, beta;
    Values expected;
    Values x{-1, 2};
  } cases[] = {
      {"relu", 0.25, 0, {-0.25, 2}},
      {"linear", 3, 1, {-2, 7}},
      {"clip", -0.5, 1, {-0.5, 0.25, 1}, {-1, 0.25, 2}},
      {"abs", 0, 0, {1, 2}},
      {"square", 0, 0, {1, 4}},
      {"sqrt", 0, 0, {3, 1.4142136}, {9, 2}},
      {"exp", 0, 0, {0.3678794, 7.3890561}},
      {"log", 0, 0, {0, 0.6931472}, {1, 2}},
      {"tanh", 0, 0, {-0.7615942, 0.9640276}},
      {"sigmoid", 0, 0, {0.2689414, 0.8807971}},
      {"elu", 2, 0, {2 * (0.3678794 - 1), 2}},
      {"gelu", 0, 0, {-0.1586553, 2 * 0.9772499}},
      {"gelu_tanh", 0, 0, {-0.1588080, 1.9545977}},
      {"swish", 2, 0, {-0.1192029, 2 * 0.9820138}},
      {"hardswish", 0, 0, {0, -2.0 / 6, 10.0 / 6, 4}, {-4, -1, 2, 4}},
      {"soft_relu", 0, 0, {0.3132617, 2.1269280, 1000}, {-1, 2, 1000}},
      {"mish", 0, 0, {-0.3034015, 1.9439590}},
      {"round", 0, 0, {-2, 0, 2, 3}, {-1.5, 0.5, 2.5, 2.75}},
      {"pow", 2, 3, {-2, 16}},
      {"hardsigmoid", 0.25, 0.5, {0, 0.25, 1}, {-3, -1, 3}},
  };
  ASSERT_EQ(unary_functions().size(), std::size(cases));
  const UnaryFunction* function = unary_functions().data();
  for (const auto& c : cases) {
    ASSERT_EQ(function->name, c.name);
    EXPECT_TRUE(near(eltwise(*function++, {{std::ssize(c.x)}, c.x}, c.alpha, c.beta), c.expected)) << c.name;
  }
}

TEST(Reduction, SumAndCumsum) {
  const std::vector<Tensor> terms{counting({2}), {{2}, {10, 20}}, {{2}, {8, 4}}};
  EXPECT_TRUE(exactly(sum(terms, Values{1, 2, -0.5}), {17, 40}));
  EXPECT_TRUE(exactly(cumsum(counting({2, 3}), 0), {1, 2, 3, 5, 7, 9}));
  EXPECT_TRUE(exactly(cumsum(counting({2, 3}), 1), {1, 3, 6, 4, 9, 15}));
}

TEST(Reduction, EveryMode) {
  const Tensor x{{2, 2, 2}, {1, -2, 3, 4, 5, 8, -7, 6}};
  EXPECT_TRUE(exactly(reduce(x, Reduction::sum, {1, 2, 1}), {12, 6}));
  EXPECT_TRUE(near(reduce(x, Reduction::mean, {1, 2, 1}), {3, 1.5}));
  EXPECT_TRUE(exactly(reduce(x, Reduction::min, {2, 1, 2}), {1, -2, -7, 6}));
  EXPECT_TRUE(exactly(reduce(x, Reduction::max, {1, 1, 1}), {8}));
  EXPECT_TRUE(exactly(reduce(counting({2, 0}), Reduction::sum, {2, 1}), {0, 0}));
}

// Weights that are powers of ten spell out which elements each result met.
TEST(Convolution, OneDim) {
  const Tensor x = counting({1, 1, 5}), w{{1, 1, 2}, {10, 1}}, bias{{1}, {100}};
  EXPECT_TRUE(exactly(conv(x, w, &bias, line(2), 1, {1, 1, 4}), {112, 123, 134, 145}));
  EXPECT_TRUE(exactly(conv(x, w, nullptr, line(2, 2), 1, {1, 1, 2}), {12, 34}));
  EXPECT_TRUE(exactly(conv(x, w, nullptr, line(2, 1, 3), 1, {1, 1, 2}), {14, 25}));
  EXPECT_TRUE(exactly(conv(x, w, nullptr, line(2, 1, 1, 1), 1, {1, 1, 7}), {1, 12, 23, 34, 45, 50, 0}));
}

TEST(Convolution, TwoAndThreeDims) {
  const Tensor w{{1, 1, 2, 2}, {1000, 100, 10, 1}};
  EXPECT_TRUE(
      exactly(conv(counting({1, 1, 3, 3}), w, nullptr, {{2, 2}, {1, 2}, {1, 1}, {0, 1}}, 1, {1, 1, 2, 2}),
              {104, 2356, 407, 5689}));
  EXPECT_TRUE(exactly(conv(counting({1, 1, 2, 2, 2}), {{1, 1, 2, 1, 2}, w.values}, nullptr,
                           {{2, 1, 2}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}}, 1, {1, 1, 1, 2, 1}),
                      {1256, 3478}));
}

TEST(Convolution, ChannelsGroupsAndBatch) {
  const Tensor x = counting({2, 4, 1}), w{{2, 2, 1}, {10, 1, 1, 10}};
  EXPECT_TRUE(exactly(conv(x, w, nullptr, line(1), 2, {2, 2, 1}), {12, 43, 56, 87}));
  EXPECT_TRUE(exactly(deconv(x, w, nullptr, line(1), 2, {2, 2, 1}), {12, 43, 56, 87}));
}

TEST(Convolution, DeconvSpreadsEachElement) {
  const Tensor x = counting({1, 1, 3}), w{{1, 1, 2}, {10, 1}}, bias{{1}, {100}};
  EXPECT_TRUE(exactly(deconv(x, w, nullptr, line(2), 1, {1, 1, 4}), {10, 21, 32, 3}));
  EXPECT_TRUE(exactly(deconv(x, w, &bias, line(2, 3, 1, 1), 1, {1, 1, 6}), {101, 100, 120, 102, 100, 130}));
  EXPECT_TRUE(exactly(deconv(x, w, nullptr, line(2, 1, 2), 1, {1, 1, 5}), {10, 20, 31, 2, 3}));
}

TEST(Matmul, BroadcastsBatchesAndTheBias) {
  const Tensor b{{2, 2}, {10, 0, 1, 1}}, bias{{2}, {100, 200}};
  EXPECT_TRUE(exactly(matmul(counting({3, 2}), b, nullptr, {3, 2}), {12, 2, 34, 4, 56, 6}));
  EXPECT_TRUE(exactly(matmul(counting({2, 1, 2}), b, &bias, {2, 1, 2}), {112, 202, 134, 204}));
  EXPECT_TRUE(exactly(matmul({{1, 2}, {10, 1}}, counting({2, 2, 1}), nullptr, {2, 1, 1}), {12, 34}));
  EXPECT_TRUE(exactly(matmul(counting({1, 0}), counting({0, 2}), &bias, {1, 2}), {100, 200}));
}

TEST(Matmul, DenseTransposesItsWeights) {
  const Tensor w{{2, 3}, {100, 10, 1, 0, 0, -1}}, bias{{2}, {1000, 10}};
  EXPECT_TRUE(exactly(dense(counting({2, 3}), w, nullptr), {123, -3, 456, -6}));
  EXPECT_TRUE(exactly(dense(counting({2, 1, 3}), w, &bias), {1123, 7, 1456, 4}));
}

TEST(Pooling, PaddingCountsOnlyInThePaddedAverage) {
  const Tensor x{{1, 1, 4}, {-4, -2, 6, -8}};
  EXPECT_TRUE(exactly(pool(x, Pooling::max, line(2, 2, 1, 1), {1, 1, 3}), {-4, 6, -8}));
  EXPECT_TRUE(near(pool(x, Pooling::avg, line(2, 2, 1, 1), {1, 1, 3}), {-4, 2, -8}));
  EXPECT_TRUE(near(pool(x, Pooling::avg_padded, line(2, 2, 1, 1), {1, 1, 3}), {-2, 2, -4}));
  EXPECT_TRUE(exactly(pool(x, Pooling::max, line(2, 1, 2), {1, 1, 2}), {6, -2}));
  EXPECT_TRUE(near(pool(counting({1, 2, 2, 3}), Pooling::avg, {{2, 2}, {1, 1}, {1, 1}, {0, 0}}, {1, 2, 1, 2}),
                   {3, 4, 9, 10}));
}

TEST(Pooling, ATiedMaximumLeavesItsGradientOpen) {
  const Result dx = pool_grad({{1, 1, 3}, {5, 5, 1}}, {{1, 1, 1}, {7}}, Pooling::max, line(3));
  EXPECT_TRUE(dx.has_ties);
  // Each of the two gets anything from none of the 7 to all of it.
  for (const int tied : {0, 1}) {
    EXPECT_EQ(dx.numbers[tied].value, 3.5);
    EXPECT_NEAR(dx.numbers[tied].bound, 3.5, 1e-5);
  }
  EXPECT_EQ(dx.numbers[2].value, 0);
}

TEST(Normalization, Softmax) {
  const Tensor x{{2, 2}, {0, std::log(3), std::log(4), std::log(12)}};
  EXPECT_TRUE(near(softmax(x, 1, false), {0.25, 0.75, 0.25, 0.75}));
  EXPECT_TRUE(near(softmax(x, 0, false), {0.2, 0.2, 0.8, 0.8}));
  EXPECT_TRUE(near(softmax({{2}, {1000, 1000}}, 0, true), {-0.6931472, -0.6931472}));
}

TEST(Normalization, BatchNorm) {
  // Channel 0 has mean 4 and variance 9, and channel 1 has mean 0 and variance 0.
  const Tensor x{{2, 2}, {1, 0, 7, 0}}, scale{{2}, {10, 2}}, shift{{2}, {1, 3}};
  const Tensor mean{{2}, {1, -2}}, variance{{2}, {8, 15}};
  EXPECT_TRUE(near(batch_norm(x, {.epsilon = 16}), {-0.6, 0, 0.6, 0}));
  EXPECT_TRUE(near(batch_norm(x, {&scale, &shift, nullptr, nullptr, 16}), {-5, 3, 7, 3}));
  EXPECT_TRUE(near(batch_norm(x, {&scale, &shift, &mean, &variance, 1}), {1, 4, 21, 4}));
}

TEST(Normalization, LayerNorm) {
  const Tensor x{{2, 2}, {1, 7, 5, 5}}, scale{{2}, {10, 5}}, shift{{2}, {1, 3}};
  EXPECT_TRUE(near(layer_norm(x, {.epsilon = 16}), {-0.6, 0.6, 0, 0}));
  EXPECT_TRUE(near(layer_norm(x, {&scale, &shift, nullptr, nullptr, 16}), {-5, 6, 1, 3}));

  const Tensor image{{1, 4, 1}, {1, 7, 3, 3}}, scales{{4}, {10, 5, 1, 1}}, shifts{{4}, {0, 0, 1, 2}};
  EXPECT_TRUE(near(group_norm(image, 2, {&scales, &shifts, nullptr, nullptr, 16}), {-6, 3, 1, 2}));
}

TEST(Eltwise, AGateIsOpenOrShutFarFromZero) {
  int gates = 0;
  for (const UnaryFunction& function : unary_functions()) {
    const std::string_view name = function.name;
    if (!name.starts_with("gelu") && !name.ends_with("ish")) continue;
    ++gates;
    for (const double x : {200.0, 1e15, 2e38, overflow}) {
      EXPECT_NEAR(storable(function.apply(x, 2, 0), DType::f32).low, x, 1e-5 * x) << name;
      EXPECT_NEAR(storable(function.apply(x, 2, 0), DType::f32).high, x, 1e-5 * x) << name;
      EXPECT_NEAR(storable(function.apply(-x, 2, 0), DType::f32).low, 0, 1e-30) << name;
      EXPECT_NEAR(storable(function.derivative(x, 2, 0), DType::f32).high, 1, 1e-5) << name;
      EXPECT_NEAR(storable(function.derivative(-x, 2, 0), DType::f32).high, 0, 1e-30) << name;
    }
  }
  EXPECT_EQ(gates, 5);
}

TEST(Normalization, SoftmaxHasAValueWhereTheDifferenceOverflows) {
  EXPECT_TRUE(near(softmax({{2}, {-3e38F, 3e38F}}, 0, false), {0, 1}));
}

TEST(Pooling, TheGradientFindsAMaximumBeyondF32) {
  EXPECT_TRUE(
      near(pool_grad({{1, 1, 2}, {1, 1e300}}, {{1, 1, 1}, {5}}, Pooling::max, {{2}, {1}, {1}, {0}}), {0, 5}));
}

TEST(Pooling, OnlyAnAverageInBf16MayAccumulateInBf16) {
  const Window window{{3}, {1}, {1}, {0}};
  const auto pooled = [&](std::vector<double> values, Pooling mode, DType type) {
    return storable(pool({{1, 1, 3}, std::move(values), type}, mode, window, {1, 1, 1}).numbers[0], type);
  };
  // In bf16, 512 + 1 is 512.
  EXPECT_TRUE(pooled({512, 1, -512}, Pooling::avg, DType::bf16).contains(0));
  EXPECT_FALSE(pooled({512, 1, -512}, Pooling::avg, DType::f16).contains(0));
  EXPECT_FALSE(pooled({128, 1, -128}, Pooling::avg, DType::bf16).contains(0.3));
  EXPECT_EQ(pooled({512, 1, -512}, Pooling::max, DType::bf16).low, 512);

  const auto middle = [&](DType type) {
    return storable(
        pool_grad(counting({1, 1, 5}), {{1, 1, 3}, {1536, 3, -1536}, type}, Pooling::avg, window).numbers[2],
        type);
  };
  EXPECT_TRUE(middle(DType::bf16).contains(0));
  EXPECT_FALSE(middle(DType::f16).contains(0));
}

TEST(Normalization, Lrn) {
  // With alpha equal to the size of the window, each element is divided by k plus the squares around it.
  EXPECT_TRUE(near(lrn(counting({1, 3}), false, 3, 3, 1, 2), {1.0 / 7, 2.0 / 16, 3.0 / 15}));
  EXPECT_TRUE(near(lrn(counting({1, 1, 2, 2}), true, 3, 9, 0.5, 6), {1.0 / 6, 2.0 / 6, 3.0 / 6, 4.0 / 6}));
}

TEST(Normalization, LrnHasAValueWhereTheCubeOfItsBaseOverflows) {
  const auto right = storable(lrn({{1, 1}, {1e8}}, false, 1, 1, 0.75, 1).numbers[0], DType::f32);
  EXPECT_TRUE(right.contains(1e-4));
  EXPECT_FALSE(right.contains(0));
}

TEST(Normalization, LrnMayKeepARunningSum) {
  const auto last_after = [](float first) {
    return lrn({{1, 4}, {first, 0, 0, 1}}, false, 3, 3, 1, 1).numbers.back();
  };
  const float left_over = (1000.1F * 1000.1F + 0.03F) - 1000.1F * 1000.1F - 0.03F;
  EXPECT_TRUE(storable(last_after(1000.1F), DType::f32).contains(1 / (2 + left_over)));
  EXPECT_LT(last_after(1000).bound, 1e-5);
}

}  // namespace
}  // namespace layoutfuzz::reference
