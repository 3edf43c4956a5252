#include <algorithm>

#include <gtest/gtest.h>

#include "triage/reduce/reduce.hpp"

namespace layoutfuzz {
namespace {

const char* const busy_graph = R"(
    a = array shape=2x8x3x3 layout=aBcd8b
    w = array shape=8x8x1x1
    big = array shape=3x8x3x3
    b = slice big begin=1 end=3
    graph net x weights state constant=weights
      t = conv x weights
      u = relu t alpha=2
      old = copy state
      add u state out=state
      v = permute old order=0,1,3,2
      y = mul v u
      return y t v
    y, t, v = call net a w b
    relu y out=y
    c = array shape=2x8x3x3
    y2, t2 = call net y w c
    read t2)";

// Fails in the first step that fits, without running anything.
std::string reduced_while(const std::string& text,
                          const std::function<bool(const Call&, const Program&, int)>& fits) {
  const Test test = [&](const Program& program) -> std::optional<Failure> {
    Checker checker;
    for (int step = 0; step < std::ssize(program.steps); ++step) {
      if (fits(checker.add(program.steps[step]), program, step)) return Failure{.step = step};
    }
    return std::nullopt;
  };
  const Program program = parse(text);
  return print(reduce({program, test(program).value()}, test).program);
}

bool runs(const Call& call, const std::string& op) {
  return std::ranges::any_of(call.body, [&](const Call& inner) { return inner.step.op->name == op; });
}

TEST(ReduceGraphs, ShrinksInsideTheGraph) {
  EXPECT_EQ(
      reduced_while(busy_graph, [](const Call& call, const Program&, int) { return runs(call, "permute"); }),
      "a = array shape=scalar\ngraph f b\n  c = permute b order=scalar\n  return\ncall f a\n");
}

TEST(ReduceGraphs, KeepsASecondCallThatTheFailureNeeds) {
  const auto is_again = [](const Call& call, const Program& program, int step) {
    return runs(call, "relu") && features_of(program, step).contains("called-again");
  };
  EXPECT_EQ(reduced_while(busy_graph, is_again),
            "a = array shape=scalar\ngraph f b\n  c = relu b\n  return\ncall f a\ncall f a\n");
}

TEST(ReduceGraphs, InlinesItIfTheBugStays) {
  const auto has_relu = [](const Call& call, const Program&, int) {
    return call.step.op->name == "relu" || runs(call, "relu");
  };
  EXPECT_EQ(reduced_while(busy_graph, has_relu), "a = array shape=scalar\nb = relu a\n");
}

TEST(ReduceGraphs, ShrinksAGradient) {
  const auto has_gradient = [](const Call& call, const Program&, int) {
    return std::ranges::any_of(call.inlined,
                               [](const Call& inner) { return inner.step.op->name == "relu_grad"; });
  };
  EXPECT_EQ(reduced_while(R"(
      a = array shape=2x3
      b = array shape=3x4
      s = array shape=2x4
      graph f p q
        t = matmul p q
        u = relu t
        v = mul u t
        return v t
      da, db = grad f a b of=p,q seed=s,s)",
                          has_gradient),
            "a = array shape=scalar\ngraph f b\n  c = relu b\n  return c\nd = grad f a of=b seed=a\n");
}

}  // namespace
}  // namespace layoutfuzz
