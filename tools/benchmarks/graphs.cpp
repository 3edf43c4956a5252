// The core's graphs against networks that are fused by hand on bare oneDNN. The graphs name no post-op, no
// layout and no output.
#include <cmath>
#include <numeric>
#include <random>

#include <benchmark/benchmark.h>

#include <layoutfuzz/core/graph.hpp>
#include <layoutfuzz/core/operators.hpp>

#include "tools/benchmarks/by_hand.hpp"
#include "tools/benchmarks/report.hpp"

namespace layoutfuzz::core {
namespace {

using Tensor = ByHand::Tensor;

// The arguments of a network, in the order in which both sides use them.
struct Arguments {
  std::vector<Array> all;
  std::minstd_rand random;

  // Weights that keep the size of what they multiply.
  Array next(const Shape& shape, Index terms = 1) {
    const double limit = std::sqrt(3.0 / static_cast<double>(terms));
    std::uniform_real_distribution<double> draw(-limit, limit);
    std::vector<double> values(count(shape));
    for (double& value : values) value = draw(random);
    return all.emplace_back(Array::from(values, shape));
  }
};

// The most that a warm call holds at once, beside the arguments and their packed copies.
double peak_bytes(const Graph& graph, const std::vector<Array>& arguments) {
  const std::string plan = graph.plan(arguments);
  const auto live = std::make_shared<std::size_t>(std::stoul(plan.substr(plan.rfind(" of ") + 4)));
  std::size_t peak = *live;
  Allocator earlier;
  earlier = set_allocator([&](std::size_t bytes, std::size_t alignment) {
    const Buffer buffer = earlier(bytes, alignment);
    peak = std::max(peak, *live += bytes);
    return Buffer(buffer.get(), [buffer, live, bytes](std::byte*) { *live -= bytes; });
  });
  graph.call(arguments);
  set_allocator(earlier);
  return static_cast<double>(peak);
}

// All arguments but the first `inputs` are constant.
void against_hand(benchmark::State& state, ByHand& hand, const Arguments& arguments, std::size_t inputs,
                  const Graph::Body& body) {
  std::vector<std::size_t> constants(arguments.all.size() - inputs);
  std::iota(constants.begin(), constants.end(), inputs);
  const Graph graph(body, constants);
  hand();
  const std::vector<double> result = graph.call(arguments.all)[0].read();
  const auto is_near = [](double a, double b) { return std::fabs(a - b) < 1e-3 * (1 + std::fabs(b)); };
  if (!std::ranges::equal(result, hand.result(), is_near))
    return state.SkipWithError("the two sides differ in their result");
  report_race(
      state, 1, [&] { graph.call(arguments.all); }, std::ref(hand));
  state.counters["our_kib"] = peak_bytes(graph, arguments.all) / 1024;
  state.counters["live_kib"] = static_cast<double>(hand.live_bytes()) / 1024;
}

struct Convolution {
  Index channels;
  Index kernel;
  Index stride = 1;
  bool has_relu = true;
};

// `layer(x, convolution, residual)` is a convolution with its batch normalization folded in.
template <class Image, class Layer>
Image residual_stages(Image x, Layer layer) {
  Index width = 64;
  for (const int blocks : {3, 4, 6, 3}) {
    for (int block = 0; block < blocks; ++block) {
      const Index stride = block == 0 && width > 64 ? 2 : 1;
      const Image inner = layer(layer(x, {width, 1}, {}), {width, 3, stride}, {});
      if (block == 0) x = layer(x, {4 * width, 1, stride, false}, {});
      x = layer(inner, {4 * width, 1}, x);
    }
    width *= 2;
  }
  return x;
}

void resnet50(benchmark::State& state) {
  Arguments arguments;
  ByHand hand;
  const auto fused = [&](const Tensor& x, Convolution c, const std::optional<Tensor>& residual) {
    const Array w =
        arguments.next({c.channels, x.dims[1], c.kernel, c.kernel}, x.dims[1] * c.kernel * c.kernel);
    return hand.conv(
        x, w, arguments.next({c.channels}, 100), c.stride,
        {.onto = residual,
         .activation = c.has_relu ? std::optional(dnnl::algorithm::eltwise_relu) : std::nullopt});
  };
  Tensor x = fused(hand.input(arguments.next({1, 3, 224, 224})), {64, 7, 2}, {});
  x = residual_stages(hand.pool(x, dnnl::algorithm::pooling_max, 3, 2, 1), fused);
  x = hand.pool(x, dnnl::algorithm::pooling_avg_exclude_padding, 7, 1, 0).as({1, 2048}, {2048, 1});
  const Array classes = arguments.next({2048, 1000}, 2048);
  hand.finish(hand.linear(x, classes, arguments.next({1, 1000}), {}));

  against_hand(state, hand, arguments, 1, [](Trace& t, std::span<const Array> parameters) {
    const Array* next = parameters.data() + 1;
    const auto layer = [&](const Array& image, Convolution c, const std::optional<Array>& residual) {
      Array y = t.result(
          conv(image, next[0], next[1], {.stride = {c.stride, c.stride}, .pad = Shape(2, c.kernel / 2)}));
      next += 2;
      if (residual) y = t.result(add(y, *residual));
      return c.has_relu ? t.result(relu(y)) : y;
    };
    Array y = layer(parameters[0], {64, 7, 2}, {});
    y = residual_stages(t.result(pool(y, Pooling::max, {3, 3}, {.stride = {2, 2}, .pad = {1, 1}})), layer);
    y = t.result(flatten(t.result(pool(y, Pooling::avg, {7, 7}))));
    return std::vector{t.result(matmul(y, next[0], next[1]))};
  });
}

void bert_layer(benchmark::State& state) {
  constexpr Index batch = 2, tokens = 128, heads = 12, features = 64, width = heads * features;
  constexpr float epsilon = 1e-12F, scale = 0.125F;
  const Shape rows{batch * tokens, width};
  Arguments arguments;
  ByHand hand;
  {
    const Tensor x = hand.input(arguments.next(rows)),
                 mask = hand.input(arguments.next({batch, 1, 1, tokens}));
    const auto linear = [&](const Tensor& from, Index outputs, const ByHand::Fused& fused) {
      const Array w = arguments.next({from.dims[1], outputs}, from.dims[1]);
      return hand.linear(from, w, arguments.next({1, outputs}, 100), fused);
    };
    const auto norm = [&](const Tensor& from) {
      const Array factors = arguments.next({width});
      return hand.layer_norm(from, factors, arguments.next({width}), epsilon);
    };
    const Shape split{batch, heads, tokens, features}, strides{tokens * width, features, width, 1};
    const Shape pairs{batch, heads, tokens, tokens};
    const Tensor q = linear(x, width, {}).as(split, strides);
    const Tensor k =
        linear(x, width, {}).as({batch, heads, features, tokens}, {tokens * width, features, 1, width});
    const Tensor v = linear(x, width, {}).as(split, strides);
    const Tensor shares =
        hand.softmax(hand.matmul(q, k, pairs, Layout::row_major(pairs).strides, {scale, mask}));
    const Tensor context = hand.matmul(shares, v, split, strides, {}).as(rows, {width, 1});
    const Tensor attended = norm(linear(context, width, {.plus = x}));
    const Tensor hidden = linear(attended, 4 * width, {.activation = dnnl::algorithm::eltwise_gelu_erf});
    hand.finish(norm(linear(hidden, width, {.onto = attended})));
  }
  against_hand(state, hand, arguments, 2, [&](Trace& t, std::span<const Array> parameters) {
    const Array &x = parameters[0], &mask = parameters[1], *next = parameters.data();
    const auto linear = [&](const Array& from) {
      next += 2;
      return t.result(matmul(from, next[0], next[1]));
    };
    const auto add_and_norm = [&](const Array& a, const Array& b) {
      next += 2;
      return t.result(layer_norm(t.result(add(a, b)), epsilon, Affine{next[0], next[1]}));
    };
    const auto split = [&](const Shape& order) {
      return linear(x).reshape({batch, tokens, heads, features}).permute(order);
    };
    const Array q = split({0, 2, 1, 3}), k = split({0, 2, 3, 1}), v = split({0, 2, 1, 3});
    const Array scores =
        t.result(add(t.result(eltwise({Unary::linear, scale}, t.result(matmul(q, k)))), mask));
    const Array context = t.result(matmul(t.result(softmax(scores, 3)), v));
    const Array attended = add_and_norm(linear(t.result(copy_as(context.permute({0, 2, 1, 3}), rows))), x);
    return std::vector{add_and_norm(linear(t.result(eltwise({Unary::gelu}, linear(attended)))), attended)};
  });
}

// `run` gives an operation's result.
template <class Run>
Array ten_steps(const Array& a, const Array& b, Run run) {
  const Array product = run(matmul(run(relu(run(add(a, b)))), b));
  const Array shares = run(softmax(run(binary(Binary::mul, product, a)), 1));
  const Array totals = run(reduce(run(concat({shares, product}, 0)), Reduction::sum, {0}));
  return run(layer_norm(run(eltwise({Unary::tanh}, run(binary(Binary::sub, a, totals)))), 1e-5F));
}

void ten_tiny_steps(benchmark::State& state) {
  Arguments arguments;
  const Array a = arguments.next({4, 4}), b = arguments.next({4, 4});
  const Graph graph([](Trace& t, std::span<const Array> p) {
    return std::vector{ten_steps(p[0], p[1], [&](const Operation& step) { return t.result(step); })};
  });
  const auto one_by_one = [&] {
    return ten_steps(a, b, [](const Operation& step) { return step.result(); });
  };
  const auto is_near = [](double x, double y) { return std::fabs(x - y) < 1e-4; };
  if (!std::ranges::equal(graph.call(arguments.all)[0].read(), one_by_one().read(), is_near))
    return state.SkipWithError("the two sides differ in their result");
  report_race(
      state, 100, [&] { graph.call(arguments.all); }, one_by_one);
}

// A file of results has the counters of the first as its columns.
BENCHMARK(resnet50)->Iterations(21);
BENCHMARK(bert_layer)->Iterations(41);
BENCHMARK(ten_tiny_steps)->Iterations(101);

}  // namespace
}  // namespace layoutfuzz::core
