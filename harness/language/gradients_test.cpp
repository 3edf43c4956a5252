// What `grad` means, against differences of what `call` means.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <layoutfuzz/harness/random.hpp>

#include "harness/language/edit.hpp"
#include "harness/oracle/expect_call.hpp"

namespace layoutfuzz {
namespace {

// The results of the last step, a call, where the arrays before it hold `arrays`.
std::vector<std::vector<double>> results_of(const Program& program, std::vector<Expected> arrays) {
  Checker checker = checker_after(program, program.steps.size() - 1);
  const Call call = checker.add(program.steps.back());
  arrays.resize(checker.storages());
  const CallExpectation expected(call, arrays, true);
  std::vector<std::vector<double>> all;
  for (const ArrayInfo* result : call.results)
    all.push_back(reference::as_operand(expected.of(*result)).values);
  return all;
}

// `body` computes y from the parameters a, b and so on, which have these shapes.
void expect_gradients(const std::vector<std::string>& shapes, std::string body) {
  SCOPED_TRACE(body);
  std::replace(body.begin(), body.end(), ';', '\n');
  std::string arrays;
  std::vector<char> names;
  for (const std::string& shape : shapes)
    arrays += fmt::format("{} = array dtype=f64 shape={}\n", names.emplace_back('a' + names.size()), shape);
  const std::string arguments = fmt::format("f {}", fmt::join(names, " ")),
                    graph = fmt::format("graph {}\n{}\nreturn y\n", arguments, body);
  const Program forward = parse(fmt::format("{}{}y = call {}", arrays, graph, arguments));
  const Shape shape = checker_after(forward, forward.steps.size()).find("y")->shape();
  const Program backward =
      parse(fmt::format("{}seed = array dtype=f64 shape={}\n{}d{} = grad {} of={} seed=seed", arrays,
                        print(shape), graph, fmt::join(names, ",d"), arguments, fmt::join(names, ",")));
  // No two are equal, and none lies on a kink.
  Random random(1);
  std::vector<Expected> values;
  for (const Step& step : std::span(backward.steps).first(shapes.size() + 1)) {
    std::vector<double>& numbers = values.emplace_back().values;
    for (Index i = 0; i < count(step.integers("shape")); ++i)
      numbers.push_back(static_cast<double>(random.between(300'000, 2'000'000)) * random.pick({-1e-6, 1e-6}));
  }
  const std::vector<std::vector<double>> gradients = results_of(backward, values);
  const auto loss_at = [&](std::size_t array, std::size_t element, double shift) {
    std::vector<Expected> moved(values.begin(), values.end() - 1);
    moved[array].values[element] += shift;
    const std::vector<double> y = results_of(forward, moved)[0];
    return std::inner_product(y.begin(), y.end(), values.back().values.begin(), 0.0);
  };
  for (std::size_t array = 0; array < shapes.size(); ++array) {
    for (std::size_t i = 0; i < gradients[array].size(); ++i) {
      const double slope = (loss_at(array, i, 1e-5) - loss_at(array, i, -1e-5)) / 2e-5;
      ASSERT_NEAR(gradients[array][i], slope, 1e-4 * (1 + std::fabs(slope))) << names[array] << " at " << i;
    }
  }
}

TEST(Gradients, OfEachOperator) {
  for (const char* op : {"add", "sub", "mul", "div", "min", "max", "gt", "prelu"})
    expect_gradients({"2x3", "3"}, fmt::format("y = {} a b", op));
  for (const char* step : {"copy a scale=2 zero_point=1 shape=12",
                           "flatten a",
                           "flip a axis=1",
                           "shuffle a axis=1 groups=2",
                           "relu a alpha=0.5",
                           "gelu a",
                           "linear a alpha=3 beta=1",
                           "round a",
                           "fill a value=2",
                           "cumsum a axis=1",
                           "reduce a axes=0,2",
                           "reduce a axes=1 mode=mean",
                           "reduce a axes=0,1 mode=max",
                           "reduce a axes=1 mode=min",
                           "softmax a axis=1",
                           "log_softmax a",
                           "pool a kernel=2",
                           "pool a kernel=2 pad=1 mode=avg",
                           "pad a before=0x1x2 after=0x0x1 value=5",
                           "pad a before=0x1x2 after=0x0x1 mode=reflect",
                           "adaptive_pool a shape=1x4x2",
                           "adaptive_pool a shape=1x4x2 mode=avg",
                           "layer_norm a",
                           "batch_norm a",
                           "concat a a axis=2"})
    expect_gradients({"1x4x3"}, fmt::format("y = {}", step));
  expect_gradients({"2x3", "2x3"}, "y = sum a b a scales=2,-1,3");
  expect_gradients({"2x3", "3", "2x1"}, "k = gt c b;y = select a b k");
  expect_gradients({"2x1x2x3", "2x3x2", "2"}, "y = matmul a b c");
  expect_gradients({"2x2x2", "3x4", "3"}, "y = dense a b c");
  expect_gradients({"1x4x5", "2x2x2", "2"}, "y = conv a b c groups=2 stride=2 pad=1");
  expect_gradients({"1x4x3", "6x2x2", "6"}, "y = deconv a b c groups=2 stride=2 pad=1 pad_end=0");
  expect_gradients({"2x3x2", "3", "3"}, "y = batch_norm a b c");
  expect_gradients({"2x3", "3", "3"}, "v = square c;y = batch_norm a mean=b variance=v");
  expect_gradients({"2x3", "3", "3"}, "y = layer_norm a b c");
  expect_gradients({"2x3", "3"}, "y = rms_norm a b");
  expect_gradients({"2x4x2", "4", "4"}, "y = group_norm a b c groups=2");
  expect_gradients({"3x2"}, "i = array shape=4x1 dtype=s32 values=2,0,2,1;y = gather a i");
  expect_gradients({"3x2", "2x2"}, "i = array shape=2x1 dtype=s32 values=2,0;y = scatter a i b");
  expect_gradients({"3x2", "2x2"}, "i = array shape=2x1 dtype=s32 values=2,2;y = scatter a i b mode=add");
}

TEST(Gradients, ThroughViewsAndWrites) {
  expect_gradients({"2x3"}, "t = permute a order=1,0;s = slice t begin=0 end=3 step=2;y = at s index=1");
  expect_gradients({"3"}, "e = expand a shape=2x3;y = square e");
  expect_gradients({"5"}, "w = unfold a size=3;y = tanh w");
  expect_gradients({"4", "2"}, "y = square a;v = slice y begin=1 end=3;mul v b out=v req=inplace");
  expect_gradients({"4"}, "y = exp a;h = slice y begin=0 end=3;t = slice y begin=1 end=4;mul h t out=t");
  expect_gradients({"3", "3"}, "y = mul a b;square b out=y req=add;sub y b out=y req=null");
  expect_gradients({"3", "3"}, "t = mul a b;square a out=b;y = mul t b");
  expect_gradients({"4", "2"}, "v = slice a begin=0 end=2;square b out=v;y = reshape a shape=2x2");
  expect_gradients({"4"}, "y = square a;v = at y index=2;fill v out=v");
}

}  // namespace
}  // namespace layoutfuzz
