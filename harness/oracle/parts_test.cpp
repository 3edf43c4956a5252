#include "harness/oracle/parts.hpp"

#include <layoutfuzz/harness/fill.hpp>

#include "harness/oracle/test_support.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::sabotage {
namespace {

constexpr parts::Sizes tiny_parts{.whole = 16, .part = 8};

Program program_in_one_line(std::string text) {
  std::ranges::replace(text, ';', '\n');
  return parse(text);
}

// Runs arrays and one step on the core, and hands `look` a comparison of its result in parts.
template <class Look>
void in_parts(const std::string& text, const parts::Sizes& sizes, Look look) {
  SCOPED_TRACE(text);
  const Program program = program_in_one_line(text);
  std::vector<Expected> before;
  Checker checker;
  for (const Step& step : std::span(program.steps).first(program.steps.size() - 1)) {
    const ArrayInfo& array = *checker.add(step).output;
    before.push_back({fill(step, array.dtype, count(array.shape()))});
  }
  before.emplace_back();
  Saboteur subject;
  subject.offer = Offer::everything();
  bool has_looked = false;
  subject.after = [&](const Call& call) {
    const auto plan = parts::plan_for(call, call.output->shape(), call.output->dtype, sizes);
    ASSERT_TRUE(plan);
    const std::string& name = call.output->name;
    look(*plan, subject.floats(name), count(call.output->shape()), [&](Outcome& outcome) {
      return parts::compare(call, *plan, subject.raw(name), before, true, outcome);
    });
    has_looked = true;
  };
  EXPECT_EQ(verdict(subject.run(text)), "passes");
  EXPECT_TRUE(has_looked);
}

TEST(Parts, PassARightResultAndFindAWrongElementAnywhere) {
  const std::string images = "x = array shape=2x3x7x4; ", filters = images + "w = array shape=5x3x3x3; ";
  for (const std::string& text : {
           images + "y = relu x",
           images + "y = copy x layout=acdb",
           images + "z = array shape=3x1x4; y = add x z",
           images + "y = sum x x",
           images + "y = softmax x axis=1",
           images + "y = softmax_grad x x",
           images + "s = array shape=4; y = layer_norm x s",
           images + "s = array shape=3; y = batch_norm x s s",
           images + "y = group_norm x groups=3",
           images + "z = array shape=1x6x5; s = array shape=6; y = group_norm z s s groups=3",
           images + "y = lrn x",
           images + "y = pool x kernel=2x2",
           images + "y = resample x shape=2x3x14x8",
           images + "b = array shape=1x3x4x5; c = array shape=1x1x7x5; y = matmul x b c post=mul:c",
           images + "w = array shape=40x3x7x4; b = array shape=40; y = dense x w b",
           filters + "b = array shape=5; y = conv x w b pad=1x1",
           filters + "y = conv x w stride=2x1 dilation=2x1 pad=2x1",
           filters + "y = array shape=2x5x5x2; conv x w out=y post=sum",
           filters + "y = deconv x w",
           filters + "d = array shape=2x5x5x2; y = conv_grad_data d w shape=2x3x7x4",
           images + "d = array shape=2x5x5x2; y = conv_grad_weights x d shape=5x3x3x3",
           images + "d = array shape=2x5; y = dense_grad_weights x d",
       }) {
    in_parts(text, tiny_parts, [](const parts::Plan& plan, float* y, Index size, auto compare) {
      EXPECT_EQ(plan.compared, plan.all);
      Outcome outcome;
      EXPECT_FALSE(compare(outcome));
      EXPECT_EQ(outcome.compared, size);
      for (Index i = size - 1; i >= 0; i -= 13) {
        const float right = std::exchange(y[i], 1e9F);
        const std::optional<Failure> failure = compare(outcome);
        EXPECT_TRUE(failure && failure->bad_elements == 1) << i;
        y[i] = right;
      }
    });
  }
}

TEST(Parts, PlaceAFailureInTheWholeResultAndSeeItsPadding) {
  in_parts("x = array shape=2x11x3; y = copy x layout=aBc8b", tiny_parts,
           [](const parts::Plan&, float* y, Index, auto compare) {
             for (const auto& [lane, kind] : {std::pair{2, FindingKind::value}, {3, FindingKind::padding}}) {
               Outcome outcome;
               const float right = std::exchange(y[88 + lane], 1e9F);
               const std::optional<Failure> failure = compare(outcome);
               y[88 + lane] = right;
               ASSERT_TRUE(failure);
               EXPECT_EQ(failure->kind, kind);
               EXPECT_EQ(failure->elements.at(0).index, (Shape{1, 8 + lane, 2}));
             }
           });
}

TEST(Parts, ASampleHasBothEndsAndCountsTheRest) {
  in_parts("x = array shape=100x8; y = relu x", {.whole = 16, .part = 8, .work = 160},
           [](const parts::Plan& plan, float* y, Index size, auto compare) {
             Outcome outcome;
             EXPECT_FALSE(compare(outcome));
             EXPECT_LT(plan.compared, plan.all);
             EXPECT_EQ(outcome.compared, 8 * plan.compared);
             EXPECT_EQ(outcome.left_out, size - outcome.compared);
             for (const Index end : {Index{0}, size - 1}) {
               const float right = std::exchange(y[end], 1e9F);
               EXPECT_TRUE(compare(outcome));
               y[end] = right;
             }
           });
}

TEST(Parts, RealSizesFitTheDefaultLimitsOnlyAsTheLastStep) {
  EXPECT_NO_THROW(
      validate(program_in_one_line("x = array shape=1x4096; w = array shape=4096x128256; y = matmul x w")));
  for (const std::string text : {
           "x = array shape=256x64x56x56; w = array shape=256x64x1x1; y = conv x w",
           "x = array shape=1x128x1024x1024; w = array shape=128x128x3x3; y = conv x w pad=1x1",
           "x = array shape=4096x4096; w = array shape=4096x14336; y = matmul x w",
       }) {
    EXPECT_NO_THROW(validate(program_in_one_line(text))) << text;
    for (const char* more : {"; read y", "; drop x"})
      EXPECT_THROW(validate(program_in_one_line(text + more)), InvalidProgram) << text << more;
  }
}

TEST_F(Oracle, ComparesAHugeLastStepInParts) {
  if (test::is_sanitized) GTEST_SKIP() << "its result has 128 MiB";
  subject.after = [&](const Call&) { subject.floats("y")[5] += 1; };
  const Outcome outcome = subject.run("a = array shape=8200x1; b = array shape=1x4096; y = matmul a b");
  ASSERT_EQ(verdict(outcome), "value at step 2 in y");
  EXPECT_TRUE(test::contains(outcome.failure->message, "in its part of"));
}

}  // namespace
}  // namespace layoutfuzz::sabotage
