// What each pass does, and where it must hold back, by the text of the plan.
#include <gtest/gtest.h>

#include "core/graph/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

Arrays two_apart() { return {numbered({4, 16}), numbered({4, 16})}; }

Arrays two_overlapping() {
  const Array all = numbered({5, 16});
  return {all.slice(0, 0, 4), all.slice(0, 1, 5)};
}

TEST(DeadWrites, GoUnlessSomeoneSeesThem) {
  const auto body = [](Trace& t, Parameters p) {
    t.result(flip(p[0], 1));
    t.into(cumsum(p[0], 0), p[1]);
    t.into(flip(p[0], 0), p[1]);
    t.into(relu(p[0]), p[1], Request::null);
    t.into(fill(p[1].at(0, 2), 1), p[1].at(0, 2));
    return Arrays{};
  };
  EXPECT_EQ(plan_of(body, two_apart()), "flip a0 out=a1\nfill out=a1[16/1+32]\nreturn\n");
  EXPECT_EQ(plan_of(body, two_overlapping()),
            "cumsum a0[4x16/16x1+0] out=a0[4x16/16x1+16]\n"
            "flip a0[4x16/16x1+0] out=a0[4x16/16x1+16]\n"
            "fill out=a0[16/1+48]\nreturn\n");
}

TEST(Identities, GoWhereNeitherSideChanges) {
  const auto body = [](Trace& t, Parameters p) {
    const Array same = t.result(eltwise({Unary::linear, 1, 0}, t.result(copy(p[0]))));
    return Arrays{t.result(flip(t.result(binary(Binary::mul, same, t.array(Values{1}, {1}))), 0))};
  };
  EXPECT_EQ(plan_of(body, two_apart()), "t0@new = flip a0\nreturn t0\n");
}

TEST(Identities, StayIfReturnedOrOfAnotherType) {
  const auto body = [](Trace& t, Parameters p) {
    return Arrays{t.result(copy(p[0])), t.result(flip(t.result(copy(p[1]), DType::s8), 0))};
  };
  EXPECT_EQ(plan_of(body, two_apart()), "t0@0 = copy a1\nt1@new = flip t0\nt2@new = copy a0\nreturn t2 t1\n");
}

TEST(Identities, StayIfTheyOutliveAWriteToTheirSource) {
  const auto body = [](Trace& t, Parameters p) {
    const Array old = t.result(copy(p[0]));
    t.into(fill(p[1], 0), p[1]);
    return Arrays{t.result(flip(old, 0))};
  };
  EXPECT_EQ(plan_of(body, two_apart()), "fill out=a1\nt0@new = flip a0\nreturn t0\n");
  EXPECT_EQ(plan_of(body, two_overlapping()),
            "t0@0 = copy a0[4x16/16x1+0]\nfill out=a0[4x16/16x1+16]\nt1@new = flip t0\nreturn t1\n");
}

TEST(Constants, AreComputedOnOnce) {
  const auto body = [](Trace& t, Parameters p) {
    return Arrays{t.result(add(p[0], t.result(flip(p[1], 0))))};
  };
  EXPECT_EQ(plan_of(body, two_apart(), {1}), "t0@once = flip a1\nt1@new = add a0 t0\nreturn t1\n");
}

TEST(Schedule, MakesALocalWhenItIsNeededOrBeforeItsInputChanges) {
  const auto body = [](Trace& t, Parameters p) {
    const Array early = t.result(flip(p[0], 0));
    t.into(cumsum(p[1], 0), p[1]);
    return Arrays{t.result(flip(early, 1))};
  };
  EXPECT_EQ(plan_of(body, two_apart()), "cumsum a1 out=a1\nt0@0 = flip a0\nt1@new = flip t0\nreturn t1\n");
  EXPECT_TRUE(plan_of(body, two_overlapping()).starts_with("t0@0 = flip"));
}

TEST(Fusion, JoinsAChainUnlessItsInputChangesMeanwhile) {
  const auto body = [](Trace& t, Parameters p) {
    const Array y = t.result(add(p[0], p[0]));
    t.into(fill(p[1], 0), p[1]);
    t.into(relu(y), y, Request::inplace);
    return Arrays{t.result(eltwise({Unary::tanh}, y))};
  };
  EXPECT_EQ(plan_of(body, two_apart()), "fill out=a1\nt0@new = add a0 a0 post=relu,tanh\nreturn t0\n");
  EXPECT_EQ(plan_of(body, two_overlapping()).substr(0, 50),
            "t0@new = add a0[4x16/16x1+0] a0[4x16/16x1+0]\nfill ");
}

TEST(Fusion, KeepsAnIntermediateThatIsSeenOrAnInteger) {
  const auto both = [](Trace& t, Parameters p) {
    const Array y = t.result(add(p[0], p[1]));
    return Arrays{y, t.result(relu(y))};
  };
  EXPECT_EQ(plan_of(both, two_apart()), "t0@new = add a0 a1\nt1@new = relu t0\nreturn t0 t1\n");
  const Graph halved([](Trace& t, Parameters p) {
    return Arrays{t.result(eltwise({Unary::linear, 0.5, 0}, t.result(add(p[0], p[0]))))};
  });
  EXPECT_EQ(halved.call({array_of({-100}, {1}, DType::s8)})[0].read(), Values{-64});
}

TEST(InPlace, TakesOnlyALocalThatNoOneNeedsAfterwards) {
  const auto body = [](Trace& t, Parameters p) {
    const Array a = t.result(flip(p[0], 0)), b = t.result(softmax(a, 1)), c = t.result(softmax(b, 1));
    return Arrays{t.result(concat({a, c}, 0))};
  };
  EXPECT_EQ(plan_of(body, two_apart()),
            "t0@0 = flip a0\nt1@256 = softmax t0\nsoftmax t1 out=t1\nt2@new = concat t0 t1\nreturn t2\n");
}

TEST(InPlace, AddsAProductToAResidualWhereThatLies) {
  const Graph graph([](Trace& t, Parameters p) {
    const Array residual = t.result(flip(p[0], 0));
    return Arrays{t.result(relu(t.result(add(t.result(matmul(p[0], p[1])), residual))))};
  });
  const Arrays arguments{filled(1, {4, 16}), filled(2, {16, 16})};
  EXPECT_EQ(steps_of(graph.plan(arguments)),
            "t0@new = flip a0\nmatmul a0 a1 post=sum,relu out=t0\nreturn t0\n");
  EXPECT_EQ(graph.call(arguments)[0].read(), Values(64, 33));
}

TEST(Arena, ReusesAPlaceOnceItsLastViewIsDead) {
  const auto body = [](Trace& t, Parameters p) {
    const Array a = t.result(flip(p[0], 0)), b = t.result(flip(a, 0)), c = t.result(flip(b, 0));
    const Array d = t.result(flip(c, 0));
    return Arrays{t.result(concat({d, b.slice(0, 1, 2)}, 0))};
  };
  EXPECT_EQ(plan_of(body, two_apart()),
            "t0@0 = flip a0\nt1@256 = flip t0\nt2@0 = flip t1\nt3@512 = flip t2\n"
            "t4@new = concat t3 t1[1x16/16x1+16]\nreturn t4\n");
}

}  // namespace
}  // namespace layoutfuzz::core::test
