// What holds for every operator. Their formulas are checked against the reference, by the harness.

#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

TEST(Operation, AppliesEachRequestOnBothRoutes) {
  const struct {
    Request request;
    Values after;
  } cases[] = {{Request::write, {0, 1, 2, 13, 14, 15}},
               {Request::inplace, {0, 1, 2, 13, 14, 15}},
               {Request::add, {0, 1, 2, 16, 18, 20}},
               {Request::null, counting(6)}};
  for (const bool plain : {false, true}) {
    for (const auto& c : cases) {
      const Array x = numbered({2, 3, 1}, "aBc8b"), row = x.slice(0, 1, 2);
      Operation operation = add(row, filled(10, {1, 3, 1}));
      if (plain) operation.through_fallback();
      const Launches launches;
      operation.into(row, c.request);
      EXPECT_EQ(x.read(), c.after);
      ASSERT_EQ(launches.kernels.size(), c.request == Request::null ? 0 : 1);
      for (const std::string& kernel : launches.kernels) EXPECT_EQ(kernel == "plain", plain) << kernel;
    }
  }
}

TEST(Operation, GivesSeveralResultsFromTheSameInputsOnBothRoutes) {
  for (const bool plain : {false, true}) {
    const Array x = array_of({1, 3}, {2, 1}), dy = array_of({2, 6}, {2, 1});
    const Array scale = filled(1, {1}), mean = filled(1, {1});
    Operation gradient = batch_norm_grad(x, dy, scale, {mean, filled(4, {1})}, 0);
    if (plain) gradient.through_fallback();
    const Launches launches;
    // Each of them overwrites an input that the others need.
    gradient.results({{0, dy, Request::inplace}, {1, mean, Request::add}, {2, scale}});
    if (!plain) EXPECT_EQ(std::ranges::count(launches.kernels, "plain"), 0);
    EXPECT_EQ(dy.read(), (Values{-1, -0.5}));
    EXPECT_EQ(mean.read(), Values{7});
    EXPECT_EQ(scale.read(), Values{8});
    EXPECT_THROW(gradient.results({{1}, {0}}), Error);
    EXPECT_THROW(gradient.results({{3}}), Error);
    EXPECT_THROW(relu(x).results({{0}, {1}}), Error);
  }
}

TEST(Operation, ReadsAllInputsBeforeItWrites) {
  const Array line = numbered({100});
  copy(line.slice(0, 0, 99)).into(line.slice(0, 1, 100));
  EXPECT_EQ(line.slice(0, 1, 100).read(), counting(99));

  const Array x = numbered({2, 2});
  binary(Binary::sub, x, x.permute({1, 0})).into(x);
  EXPECT_EQ(x.read(), (Values{0, -1, 1, 0}));
  matmul(x, x).into(x);
  EXPECT_EQ(x.read(), (Values{-1, 0, 0, -1}));
}

TEST(Operation, SeesItsInputsAsTheyAreWhenItRuns) {
  const Array x = filled(1, {2});
  const Operation twice = sum({x, x});
  copy(filled(4, {2})).into(x);
  EXPECT_EQ(twice.result().read(), (Values{8, 8}));
}

TEST(Operation, RoundsAnAddedResultOnce) {
  // Saturated first, 200 would be 127, and the total 27.
  const Array out = array_of({-100}, {1}, DType::s8), hundred = array_of({100}, {1}, DType::s8);
  add(hundred, hundred).into(out, Request::add);
  EXPECT_EQ(out.read(), Values{100});
}

TEST(Operation, AppliesPostOpsInOrder) {
  for (const bool plain : {false, true}) {
    const Array out = filled(1, {1, 3});
    Operation operation = dense(filled(1, {1, 1}), array_of({-4, 0, 3}, {3, 1}));
    if (plain) operation.through_fallback();
    const Operation bare = operation;
    operation.then_add_output(2).then({Unary::relu}).then(Binary::mul, filled(10, {})).into(out);
    EXPECT_EQ(out.read(), (Values{0, 20, 50}));
    EXPECT_EQ(bare.result().read(), (Values{-4, 0, 3}));
  }
}

TEST(Operation, ANewResultHasTheTypeAndLayoutAskedFor) {
  const Array x = array_of({1, 2, 3}, {1, 3, 1}, DType::bf16);
  EXPECT_EQ(relu(x).result().dtype(), DType::bf16);
  const Array y = copy(x, 100, 1).result(DType::s8, "aBc16b");
  EXPECT_EQ(y.storage_layout().tag, "aBc16b");
  EXPECT_EQ(y.read(), (Values{0, 100, 127}));
}

TEST(Operation, ResultsStayInTheLayoutThatOneDnnChose) {
  const Array w = filled(1, {32, 32, 1, 1});
  const Array y = conv(filled(1, {1, 32, 12, 12}), w).result();
  const Layout chosen = y.storage_layout();
  ASSERT_FALSE(chosen.is_row_major());
  const auto layer = [&] { return conv(relu(y).result(), w).result(); };
  layer();  // building a kernel counts as staging too
  const Launches launches;
  const Array z = layer();
  EXPECT_EQ(launches.staging, 0);
  EXPECT_TRUE(z.storage_layout().matches(chosen));
  EXPECT_EQ(z.read(), Values(z.size(), 1024));
}

TEST(Operation, PacksWeightsOnceUntilTheyAreWritten) {
  // Only the weights are large enough to be staged by a reorder, which the observer sees.
  const Array x = filled(1, {1, 32, 3, 3}), both = filled(1, {2, 32, 32, 3, 3}), w = both.at(0, 0);
  const auto packings = [&](const Array& weights, double expected) {
    const Launches launches;
    EXPECT_EQ(conv(x, weights).result().read(), Values(32, expected));
    return launches.staging;
  };
  packings(filled(1, w.shape()), 288);  // building a kernel counts as staging too
  EXPECT_EQ(packings(w, 288), 1);
  EXPECT_EQ(packings(w, 288), 0);
  EXPECT_EQ(packings(both.at(0, 0), 288), 0);

  add(both, both).into(both);
  EXPECT_EQ(packings(w, 576), 1);
  copy(filled(3, w.shape())).into(both.at(0, 1));
  EXPECT_EQ(packings(both.at(0, 1), 864), 1);
  EXPECT_EQ(packings(w, 576), 1);

  WriteAccess access(w);
  for (Index i = 0; i < w.size(); ++i) store(DType::f32, access.memory().data, i, -1);
  access.commit();
  EXPECT_EQ(packings(w, -288), 1);
}

// Each element less the one before it, which is wrong if the output overlaps the input.
Operation differences(const Array& x) {
  return fallback("differences", {x}, x.shape(), [](std::span<const PlainInput> in, const PlainOutput& out) {
    for (Index i = 0; i < count(out.shape); ++i) out.put(i, in[0][i] - (i > 0 ? in[0][i - 1] : 0));
  });
}

TEST(Fallback, RunsAUsersKernelOnAnyArrayUnderAnyRequest) {
  for (const char* tag : {"", "ba", "AB16b16a"}) {
    const Array x = array_of({0, 0, 0, 1, 4, 9}, {2, 3}, DType::s8, tag), row = x.at(0, 1);
    EXPECT_EQ(differences(row).result().read(), (Values{1, 3, 5})) << tag;
    differences(row).into(row, Request::null);
    differences(row).into(row, Request::inplace);
    EXPECT_EQ(x.read(), (Values{0, 0, 0, 1, 3, 5})) << tag;
    differences(row).then({Unary::linear, 10, 0}).into(row, Request::add);
    EXPECT_EQ(x.read(), (Values{0, 0, 0, 11, 23, 25})) << tag;
  }
}

TEST(Fallback, AKernelThatThrowsChangesNothing) {
  const Array out = numbered({3});
  const Operation broken = fallback("broken", {}, {3}, [](std::span<const PlainInput>, const PlainOutput& y) {
    y.put(0, 99);
    throw std::domain_error("half way");
  });
  EXPECT_THROW(broken.into(out), std::domain_error);
  EXPECT_THROW(broken.into(out, Request::add), std::domain_error);
  EXPECT_EQ(out.read(), counting(3));
}

}  // namespace
}  // namespace layoutfuzz::core::test
