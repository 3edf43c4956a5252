#include <thread>

#include <gmock/gmock.h>

#include "core/graph/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

template <class Action>
void expect_refusal(Action action, const char* cause) {
  EXPECT_THAT(action, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
}

TEST(Graph, PlansOnceForEachKindOfArguments) {
  int plans = 0;
  const Graph graph([&](Trace& t, Parameters p) {
    ++plans;
    t.into(eltwise({Unary::abs}, p[0]), p[0]);
    return Arrays{t.result(add(p[1], p[1]))};
  });
  for (int round = 0; round < 2; ++round) {
    const auto negative = [] { return array_of({-1, -2, -3, -4}, {4}); };
    const Array a = negative(), b = negative(), c = negative();
    EXPECT_EQ(graph.call({negative(), negative()})[0].read(), (Values{-2, -4, -6, -8}));
    EXPECT_EQ(graph.call({a, a})[0].read(), (Values{2, 4, 6, 8}));
    EXPECT_EQ(graph.call({b.slice(0, 0, 2), b.slice(0, 1, 3)})[0].read(), (Values{4, -6}));
    EXPECT_EQ(graph.call({c.slice(0, 0, 2), c.slice(0, 1, 4, 2)})[0].read(), (Values{4, -8}));
    EXPECT_EQ(c.read(), (Values{1, 2, -3, -4}));
    EXPECT_EQ(plans, 4);
  }
}

TEST(Graph, ReturnsViewsOfArgumentsAndOfLocalsThatLast) {
  const Graph graph([](Trace& t, Parameters p) {
    const Array local = t.result(flip(p[0], 0));
    return Arrays{p[0].slice(0, 1, 2), local.slice(0, 0, 2), local.slice(0, 1, 3)};
  });
  const Array x = numbered({3});
  const Arrays first = graph.call({x}), second = graph.call({filled(7, {3})});
  EXPECT_TRUE(first[0].shares_storage(x));
  EXPECT_TRUE(first[1].shares_storage(first[2]));
  EXPECT_EQ(first[2].read(), (Values{1, 0}));
  EXPECT_EQ(second[2].read(), (Values{7, 7}));
}

TEST(Graph, StartsEachCallWithItsOwnArraysAsWritten) {
  const Graph graph([](Trace& t, Parameters p) {
    const Array total = t.array(Values{1, 2}, {2});
    t.into(copy(p[0]), total, Request::add);
    return Arrays{t.result(flip(total, 0))};
  });
  for (int call = 0; call < 2; ++call) EXPECT_EQ(graph.call({filled(10, {2})})[0].read(), (Values{12, 11}));
}

TEST(Graph, FoldsAConstantAgainWhenItChanges) {
  const Graph graph(
      [](Trace& t, Parameters p) { return Arrays{t.result(dense(p[0], t.result(flip(p[1], 0))))}; }, {1});
  const Array x = filled(1, {1, 2}), w = numbered({2, 2});
  EXPECT_EQ(graph.call({x, w})[0].read(), (Values{5, 1}));
  {
    const Launches warm;
    EXPECT_EQ(graph.call({x, w})[0].read(), (Values{5, 1}));
    EXPECT_EQ(warm.kernels.size(), 1);
  }
  copy(w, 2).into(w);
  EXPECT_EQ(graph.call({x, w})[0].read(), (Values{10, 2}));
  EXPECT_EQ(graph.call({x, filled(4, {2, 2})})[0].read(), (Values{8, 8}));
}

TEST(Graph, KeepsLayoutsBetweenStepsAndPacksOnce) {
  const Graph graph(
      [](Trace& t, Parameters p) {
        const auto layer = [&](const Array& x) { return t.result(conv(x, p[1], {}, {.pad = {1, 1}})); };
        return Arrays{layer(t.result(pool(layer(p[0]), Pooling::max, {2, 2})))};
      },
      {1});
  const Array w = filled(1, {32, 32, 3, 3});
  const Array x = conv(filled(1, {1, 32, 24, 24}), w).result();
  const Array y = conv(x, w, {}, {.pad = {1, 1}}).result();
  const Values expected =
      conv(pool(y, Pooling::max, {2, 2}).result(), w, {}, {.pad = {1, 1}}).result().read();
  graph.call({x, w});
  Arrays results;
  {
    const Launches warm;
    results = graph.call({x, w});
    EXPECT_EQ(warm.kernels.size(), 3);
    EXPECT_EQ(warm.staging, 0);
  }
  EXPECT_EQ(results[0].read(), expected);
}

TEST(Graph, RelaysAnArgumentAndALocal) {
  const Graph graph([](Trace& t, Parameters p) {
    const Array y = t.result(relu(p[0]));
    t.relayout(p[0], "ba", {3, 2});
    t.relayout(y, "aB8b", {2, 3});
    return Arrays{t.result(add(y, p[0]))};
  });
  for (int call = 0; call < 2; ++call) {
    const Array x = numbered({2, 3});
    EXPECT_EQ(graph.call({x})[0].read(), (Values{0, 2, 4, 6, 8, 10}));
    EXPECT_EQ(x.storage_layout().tag, "ba");
  }
}

TEST(Graph, ServesSeveralThreads) {
  const Graph graph(
      [](Trace& t, Parameters p) { return Arrays{t.result(cumsum(t.result(add(p[0], p[1])), 0))}; }, {1});
  const Array shared = filled(1, {2});
  std::vector<std::thread> threads;
  for (const double value : {1, 2, 3}) {
    threads.emplace_back([&, value] {
      for (int call = 0; call < 50; ++call)
        EXPECT_EQ(graph.call({filled(value, {2}), shared})[0].read(), (Values{value + 1, 2 * value + 2}));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Graph, RefusesABadStepBeforeAnythingChanges) {
  const Array x = numbered({2, 3}), outside = numbered({2, 3});
  const auto refuses = [&](const std::function<Array(Trace&, const Array&)>& step, const char* cause) {
    const Graph graph([&](Trace& t, Parameters p) {
      t.into(fill(p[0], 9), p[0]);
      return Arrays{step(t, p[0])};
    });
    expect_refusal([&] { graph.call({x}); }, cause);
    EXPECT_EQ(x.read(), counting(6));
  };
  refuses([](Trace& t, const Array& p) { return t.result(matmul(p, p)); }, "2x3 cannot multiply 2x3");
  refuses([&](Trace& t, const Array& p) { return t.result(add(p, outside)); }, "pass it as an argument");
  refuses([&](Trace&, const Array&) { return Array(outside); }, "pass it as an argument");
  refuses([](Trace&, const Array& p) { return relu(p).result(); }, "only the graph's trace can take it");
  refuses([](Trace&, const Array& p) { return Array::from(p.read(), {6}); }, "only the graph's trace");
  refuses([](Trace& t, const Array& p) { return t.result(relu(p), {}, "abc"); }, "is no tag");
  const Graph idle([](Trace&, Parameters) { return Arrays{}; }, {1});
  expect_refusal([&] { idle.call({x}); }, "names parameter 1, but there are 1 arguments");
}

TEST(Graph, GoesOnAfterAKernelThrows) {
  bool throws = true;
  const Graph graph([&](Trace& t, Parameters p) {
    return Arrays{t.result(fallback("own", {p[0]}, {1}, [&](auto in, const PlainOutput& out) {
      if (std::exchange(throws, false)) throw Error("own", "not yet");
      out.put(0, in[0][0]);
    }))};
  });
  expect_refusal([&] { graph.call({filled(3, {1})}); }, "not yet");
  EXPECT_EQ(graph.call({filled(4, {1})})[0].read(), Values{4});
}

}  // namespace
}  // namespace layoutfuzz::core::test
