// Gradients against difference quotients, in f64.
#include <cmath>

#include <gmock/gmock.h>

#include "core/graph/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

// Distinct numbers between 0.5 and 2.5.
Values scattered_values(Index size, double first) {
  Values values = counting(size, first);
  for (double& value : values) value = 1.5 + std::sin(value * 1.7 + 0.3);
  return values;
}

struct Differentiated {
  const char* name;
  std::vector<Shape> shapes;
  std::function<Operation(Trace&, Parameters)> last_step;
};

void expect_difference_quotients(const Differentiated& row) {
  SCOPED_TRACE(row.name);
  const Graph graph([&](Trace& t, Parameters p) { return Arrays{t.result(row.last_step(t, p))}; });
  const auto arguments = [&](std::size_t which, Index position, double nudge) {
    Arrays all;
    for (const Shape& shape : row.shapes) {
      Values values = scattered_values(count(shape), 100.0 * static_cast<double>(all.size()));
      if (all.size() == which) values[position] += nudge;
      all.push_back(array_of(values, shape, DType::f64));
    }
    return all;
  };
  const Shape shape = graph.call(arguments(0, 0, 0))[0].shape();
  const Values seed = scattered_values(count(shape), -50);
  const auto loss = [&](const Arrays& all) {
    const Values y = graph.call(all)[0].read();
    return std::inner_product(y.begin(), y.end(), seed.begin(), 0.0);
  };
  std::vector<std::size_t> of(row.shapes.size());
  std::iota(of.begin(), of.end(), 0);
  const Arrays gradients = graph.grad(arguments(0, 0, 0), of, {array_of(seed, shape, DType::f64)});
  for (const std::size_t which : of) {
    ASSERT_EQ(gradients[which].shape(), row.shapes[which]);
    const Values gradient = gradients[which].read();
    for (Index i = 0; i < std::ssize(gradient); ++i) {
      const double quotient = (loss(arguments(which, i, 1e-6)) - loss(arguments(which, i, -1e-6))) / 2e-6;
      ASSERT_NEAR(gradient[i], quotient, 1e-5 * (1 + std::fabs(quotient)))
          << "parameter " << which << ", element " << i;
    }
  }
}

TEST(Gradient, OfEachOperatorIsItsDifferenceQuotient) {
  using P = Parameters;
  const auto lowered = [](Trace& t, const Array& x) {
    return t.result(eltwise({Unary::linear, 1, -1.5}, x));
  };
  const auto index = [](Trace& t) { return t.array(Values{2, 0, -1, 4}, {1, 4}, DType::s32); };
  const Window window{.stride = {2}, .dilation = {2}, .pad = {1}, .pad_end = {2}};
  std::vector<Differentiated> rows{
      {"copy", {{2, 3}}, [](Trace&, P p) { return copy_as(p[0], {6}, 3, 1); }},
      {"flatten", {{2, 3, 2}}, [](Trace&, P p) { return flatten(p[0]); }},
      {"flip", {{2, 3}}, [](Trace&, P p) { return flip(p[0], 1); }},
      {"concat",
       {{2, 1}, {2, 2}},
       [](Trace&, P p) {
         return concat({p[1], p[0], p[1]}, 1);
       }},
      {"shuffle", {{1, 6}}, [](Trace&, P p) { return shuffle(p[0], 1, 2); }},
      {"fill", {{2}}, [](Trace&, P p) { return fill(p[0], 2); }},
      {"select",
       {{3}, {2, 1}},
       [](Trace& t, P p) { return select(p[0], p[1], t.result(binary(Binary::gt, p[0], p[1]))); }},
      {"prelu", {{2, 3}, {3}}, [&](Trace& t, P p) { return prelu(lowered(t, p[0]), p[1]); }},
      {"elu",
       {{5}},
       [&](Trace& t, P p) {
         return eltwise({Unary::elu, 2}, lowered(t, p[0]));
       }},
      {"round", {{2}}, [](Trace& t, P p) { return eltwise({Unary::round}, t.result(copy(p[0], 1.1F))); }},
      {"sum",
       {{3}, {3}},
       [](Trace&, P p) {
         return sum({p[0], p[1], p[0]}, {2, -1, 4});
       }},
      {"cumsum", {{2, 3}}, [](Trace&, P p) { return cumsum(p[0], 1); }},
      {"matmul", {{2, 1, 2, 3}, {2, 3, 2}, {2}}, [](Trace&, P p) { return matmul(p[0], p[1], p[2]); }},
      {"dense", {{2, 3, 2}, {4, 6}, {4}}, [](Trace&, P p) { return dense(p[0], p[1], p[2]); }},
      {"conv", {{2, 4, 5}, {6, 2, 2}, {6}}, [&](Trace&, P p) { return conv(p[0], p[1], p[2], window, 2); }},
      {"deconv",
       {{2, 4, 3}, {6, 2, 2}, {6}},
       [&](Trace&, P p) { return deconv(p[0], p[1], p[2], window, 2); }},
      {"softmax", {{2, 3}}, [](Trace&, P p) { return softmax(p[0], 0); }},
      {"log_softmax", {{2, 3}}, [](Trace&, P p) { return softmax(p[0], 1, Softmax::logarithm); }},
      {"batch_norm",
       {{2, 3, 2}, {3}, {3}},
       [](Trace&, P p) {
         return batch_norm(p[0], 0.1F, Affine{p[1], p[2]});
       }},
      {"batch_norm with statistics",
       {{2, 3}, {3}, {3}, {3}},
       [](Trace&, P p) {
         return batch_norm(p[0], 0.1F, Affine{p[1]}, Statistics{p[2], p[3]});
       }},
      {"layer_norm",
       {{2, 2, 3}, {3}},
       [](Trace&, P p) {
         return layer_norm(p[0], 0.1F, Affine{{}, p[1]});
       }},
      {"rms_norm", {{2, 3}, {3}, {3}}, [](Trace&, P p) { return rms_norm(p[0], 0.1F, p[1], p[2]); }},
      {"group_norm",
       {{2, 4, 2}, {4}, {4}},
       [](Trace&, P p) {
         return group_norm(p[0], 2, 0.1F, Affine{p[1], p[2]});
       }},
      {"gather", {{2, 3}}, [&](Trace& t, P p) { return gather(p[0], index(t), 1); }},
      {"views",
       {{3, 4}},
       [](Trace&, P p) {
         return add(p[0].slice(1, 1, 4, 2).permute({1, 0}), p[0].at(1, 0).expand({2, 3}));
       }},
      {"windows",
       {{6}},
       [](Trace&, P p) {
         return add(p[0].unfold(0, 3, 2), p[0].as_strided({2, 3}, {1, 1}, 2));
       }},
      {"writes", {{4}, {2}}, [](Trace& t, P p) {
         t.into(binary(Binary::mul, p[0].slice(0, 0, 2), p[1]), p[0].slice(0, 1, 3));
         t.into(eltwise({Unary::square}, p[0].slice(0, 2, 4)), p[1], Request::add);
         t.into(eltwise({Unary::log}, p[1]), p[1], Request::inplace);
         return concat({p[0], p[1]}, 0);
       }}};
  for (const Binary f : {Binary::add, Binary::sub, Binary::mul, Binary::div, Binary::min, Binary::max})
    rows.push_back({"binary", {{2, 1}, {3}}, [=](Trace&, P p) { return binary(f, p[0], p[1]); }});
  for (const Reduction mode : {Reduction::sum, Reduction::mean, Reduction::min, Reduction::max})
    rows.push_back({"reduce", {{2, 2, 3}}, [=](Trace&, P p) { return reduce(p[0], mode, {0, 2}); }});
  for (const Padding mode : {Padding::constant, Padding::reflect, Padding::edge, Padding::wrap})
    rows.push_back({"pad", {{2, 3}}, [=](Trace&, P p) { return pad(p[0], {1, 0}, {1, 2}, mode); }});
  for (const Scattering mode : {Scattering::write, Scattering::add})
    rows.push_back(
        {"scatter", {{2, 3}, {2, 4}}, [=](Trace& t, P p) { return scatter(p[0], index(t), p[1], 1, mode); }});
  for (const Pooling mode : {Pooling::max, Pooling::avg}) {
    rows.push_back({"pool", {{1, 2, 5}}, [=](Trace&, P p) { return pool(p[0], mode, {2}, window); }});
    rows.push_back({"adaptive_pool", {{1, 2, 5, 2}}, [=](Trace&, P p) {
                      return adaptive_pool(p[0], {1, 2, 3, 3}, mode);
                    }});
  }
  for (const Differentiated& row : rows) expect_difference_quotients(row);
}

TEST(Gradient, TakesEachParameterAloneAndWritesBack) {
  const Graph graph([](Trace& t, Parameters p) {
    t.into(binary(Binary::mul, p[0], t.result(add(p[1], p[2]))), p[0]);
    return Arrays{p[0]};
  });
  const Array all = array_of({1, 2, 3, 4}, {4}), even = all.slice(0, 0, 4, 2), odd = all.slice(0, 1, 4, 2);
  const Arrays gradients = graph.grad({even, odd, odd}, {0, 1}, {filled(1, {2})});
  EXPECT_EQ(gradients[0].read(), (Values{4, 8}));
  EXPECT_EQ(gradients[1].read(), (Values{1, 3}));
  EXPECT_EQ(all.read(), (Values{4, 2, 24, 4}));
  EXPECT_THROW(graph.grad({even, odd, all.slice(0, 1, 3)}, {0}, {filled(1, {2})}), Error);
  EXPECT_THROW(graph.grad({even, odd, odd}, {0}, {filled(1, {3})}), Error);
}

TEST(Gradient, WritesBackNoMoreThanWasWritten) {
  const Graph graph([](Trace& t, Parameters p) {
    t.into(fill(p[0].at(0, 0), -1), p[0].at(0, 0));
    t.into(fill(p[1].at(0, 1), -2), p[1].at(0, 1));
    return Arrays{};
  });
  const Array all = numbered({2, 3});
  graph.grad({all.slice(1, 0, 2).permute({1, 0}), all.slice(1, 1, 3).permute({1, 0})}, {}, {});
  EXPECT_EQ(all.read(), (Values{-1, 1, -2, -1, 4, -2}));
}

TEST(Gradient, NeedsADerivativeOnlyOnItsPath) {
  const Graph graph([](Trace& t, Parameters p) {
    return Arrays{t.result(binary(Binary::mul, p[0], t.result(add(p[1], p[1]).then({Unary::relu}))))};
  });
  const Arrays arguments{filled(5, {1}), filled(3, {1})}, seeds{filled(1, {1})};
  EXPECT_EQ(graph.grad(arguments, {0}, seeds)[0].read(), Values{6});
  EXPECT_THAT(
      [&] { graph.grad(arguments, {1}, seeds); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("add with post-ops or scales has no derivative")));
}

TEST(Gradient, LeavesOnlyWhatIsWanted) {
  const Graph graph([](Trace& t, Parameters p) { return Arrays{t.result(dense(p[0], p[1]))}; });
  EXPECT_EQ(steps_of(graph.plan({numbered({2, 3}), numbered({4, 3})}, {0}, {numbered({2, 4})})),
            "t0@new = dense_grad_data a2 a1\nreturn t0\n");
}

}  // namespace
}  // namespace layoutfuzz::core::test
