// Each check of the oracle fires on a subject that has just that fault, and stays quiet without it.
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include <layoutfuzz/harness/probe.hpp>

#include "harness/oracle/test_support.hpp"

namespace layoutfuzz::sabotage {
namespace {

TEST_F(Oracle, SaysWhatAPassingProgramChecked) {
  const Outcome outcome =
      subject.run("x = array shape=2x8x2 layout=aBc8b; y = relu x; v = at y index=1; z = flip v; read z");
  EXPECT_EQ(verdict(outcome), "passes");
  EXPECT_EQ(outcome.steps, 5);
  EXPECT_EQ(outcome.compared, 32 + 32 + 16 + 16);
  ASSERT_EQ(outcome.records.size(), 2);
  EXPECT_TRUE(outcome.records[0].non_plain);
  EXPECT_FALSE(outcome.records[0].kernel.empty() || outcome.records[0].kernel == plain_kernel);
  EXPECT_EQ(outcome.records[0].kinds, std::vector{ArrayKind::blocked});
  EXPECT_EQ(outcome.records[1].kernel, plain_kernel);
  EXPECT_EQ(outcome.records[1].kinds, std::vector{ArrayKind::view_of_blocked});
}

TEST_F(Oracle, FindsAnExactResultThatIsOneUlpOff) {
  const Outcome outcome = with_mistake("x = array shape=2x2 values=1,2,3,4; y = add x x layout=ba; read y",
                                       [&] { subject.floats("y")[1] = std::nextafter(6.0F, 7.0F); });
  ASSERT_EQ(verdict(outcome), "value at step 1 in y");
  EXPECT_EQ(outcome.steps, 2);
  const Failure& failure = *outcome.failure;
  EXPECT_EQ(failure.bad_elements, 1);
  EXPECT_EQ(failure.map, "..x.");
  EXPECT_EQ(failure.elements.at(0).index, (Shape{1, 0}));
  EXPECT_EQ(failure.elements[0].expected, 6);
  EXPECT_EQ(failure.elements[0].actual, 6 + 0x1p-21);
  EXPECT_EQ(failure.elements[0].bound, 0);
  EXPECT_EQ(failure.operands.back().layout, "ba");
}

TEST_F(Oracle, AdoptsAResultThatIsWithinItsBound) {
  // The second step is exact, so it passes only if the reference goes on from the subject's root.
  const Outcome outcome = with_mistake("x = array shape=1 values=3; y = sqrt x; z = flip y; read y", [&] {
    subject.floats("y")[0] = std::nextafter(std::sqrt(3.0F), 2.0F);
  });
  EXPECT_EQ(verdict(outcome), "passes");
}

TEST_F(Oracle, FindsAChangedBystander) {
  const std::string text =
      "x = array shape=2; other = array shape=2; parent = array shape=3x2;"
      "out = at parent index=0; sibling = at parent index=1; relu x out=out";
  for (const bool opaque : {false, true}) {
    subject.opaque = opaque;
    for (const char* name : {"x", "other"}) {
      EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats(name)[1] += 1; })),
                std::string("bystander at step 5 in ") + name);
    }
    for (const int element : {2, 5}) {
      const Outcome outcome = with_mistake(text, [&] { subject.floats("parent")[element] += 1; });
      ASSERT_EQ(verdict(outcome), "bystander at step 5 in parent");
      EXPECT_EQ(outcome.failure->elements.at(0).index, (Shape{element / 2, element % 2}));
    }
    EXPECT_EQ(verdict(with_mistake("p = array shape=2x2; out = at p index=0; sibling = at p index=1; drop p;"
                                   "relu out out=out",
                                   [&] { subject.floats("sibling")[3] += 1; })),
              opaque ? "bystander at step 4 in sibling" : "bystander at step 4 in p");
  }
}

TEST_F(Oracle, FindsAWriteUnderTheNullRequest) {
  EXPECT_EQ(verdict(with_mistake("x = array shape=2; y = array shape=2; copy x out=y req=null",
                                 [&] { std::copy_n(subject.floats("x"), 2, subject.floats("y")); })),
            "bystander at step 2 in y");
}

TEST_F(Oracle, FindsAnOutputThatWasNeverWrittenEvenWhereItShouldBeZero) {
  subject.offer = Offer::everything();
  for (const std::string_view type : reference::dtype_names) {
    const char* value = type == "e8m0" ? "2" : "0";  // it has no zero
    const Outcome outcome =
        with_mistake(fmt::format("x = array shape=8 values={}; y = copy x dtype={}", value, type), [&] {
          const std::size_t size = bytes_of(subject.raw("y")).size();
          std::memcpy(subject.bytes("y"), guarded_buffer(size).get(), size);
        });
    ASSERT_EQ(verdict(outcome), "value at step 1 in y") << type;
    EXPECT_EQ(outcome.failure->bad_elements, 8) << type;
  }
}

TEST_F(Oracle, FindsPaddingThatIsNotZero) {
  for (const char* name : {"x", "y"}) {
    const Outcome outcome = with_mistake("x = array shape=1x3x2 layout=aBc8b; y = copy x layout=aBc8b",
                                         [&] { subject.floats(name)[8 + 5] = 1; });
    ASSERT_EQ(verdict(outcome), std::string("padding at step 1 in ") + name);
    EXPECT_EQ(outcome.failure->elements.at(0).index, (Shape{0, 5, 1}));
  }
}

TEST_F(Oracle, FindsAByteWrittenPastEitherEnd) {
  const std::string text = "x = array shape=16; y = relu x";
  const Outcome before = with_mistake(
      text, [&] { subject.bytes("y")[-1] = {}; }, Guard::end);
  ASSERT_EQ(verdict(before), "out-of-bounds at step 1");
  EXPECT_EQ(before.failure->message, "writes 1 byte before the start of the dst buffer of 64 bytes");
  const Outcome after = with_mistake(
      text, [&] { subject.bytes("x")[64] = {}; }, Guard::start);
  ASSERT_EQ(verdict(after), "out-of-bounds at step 1");
  EXPECT_EQ(after.failure->message, "writes 1 byte past the end of the src buffer of 64 bytes");
  EXPECT_EQ(verdict(subject.run(text)), "passes");
}

TEST_F(Oracle, AnExceptionIsAFindingUnlessMemoryRanOut) {
  const std::string text = "x = array shape=2; y = relu x";
  const Outcome outcome = with_mistake(text, [] { throw std::runtime_error("no such primitive"); });
  ASSERT_EQ(verdict(outcome), "error at step 1");
  EXPECT_EQ(outcome.failure->message, "no such primitive");
  EXPECT_THROW(with_mistake(text, [] { throw std::bad_alloc(); }), std::bad_alloc);
}

TEST_F(Oracle, ChecksTheSubjectsOwnWayOut) {
  const std::string text = "x = array shape=2x2; v = at x index=1; read v";
  subject.on_read = [](std::vector<double>& values) { std::swap(values[0], values[1]); };
  EXPECT_EQ(verdict(subject.run(text)), "value at step 2 in v");
  subject.on_read = [](std::vector<double>& values) { values.pop_back(); };
  EXPECT_EQ(verdict(subject.run(text)), "error at step 2");
}

TEST_F(Oracle, OnlyASubjectThatSaysSoMayMoveS32ThroughF32) {
  subject.on_read = [](std::vector<double>& values) { values[0] -= 1; };
  const std::string large = "x = array shape=1 dtype=s32 values=16777217; read x";
  EXPECT_EQ(verdict(subject.run(large)), "value at step 1 in x");
  subject.offer.moves_through_f32 = true;
  EXPECT_EQ(verdict(subject.run(large)), "passes");
  EXPECT_EQ(verdict(subject.run("x = array shape=1 dtype=s32 values=16777215; read x")),
            "value at step 1 in x");
}

TEST_F(Oracle, LookingDoesNotHeal) {
  // Like a library that reorders an array in place when it is read, this one repairs itself then.
  const std::string text = "x = array shape=1x3x1 layout=aBc8b; y = relu x; z = relu x";
  subject.on_read = [&](std::vector<double>&) { subject.floats("x")[7] = 0; };
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("x")[7] = 1; })), "padding at step 1 in x");
  EXPECT_EQ(subject.reads, 0);

  std::vector<std::vector<std::byte>> seen;
  with_mistake(text, [&] {
    const auto bytes = bytes_of(subject.raw("x"));
    seen.emplace_back(bytes.begin(), bytes.end());
  });
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[0].size(), 8 * sizeof(float));
  EXPECT_EQ(seen[0], seen[1]);
}

TEST_F(Oracle, GoesOnAfterASkipAndSaysWhy) {
  subject.before = [](const Call& call) {
    return call.step.op->name == "abs" || call.step.op->name == "at" ? Skip("not offered") : Skip();
  };
  const Outcome outcome = subject.run(
      "x = array shape=2x2; y = abs x; z = relu y; v = at x index=0; w = relu v;"
      "r = reuse z shape=2x2; abs x out=r; s = relu r");
  EXPECT_EQ(verdict(outcome), "passes");
  std::vector<std::string> reasons;
  for (const StepRecord& record : outcome.records) reasons.push_back(record.skipped);
  EXPECT_EQ(reasons, (std::vector<std::string>{"not offered", "", "not offered",
                                               "an operand comes from a skipped step", "not offered",
                                               "an operand was to be written by a skipped step"}));
}

TEST_F(Oracle, KeepsAStepOutsideTheOfferFromTheSubject) {
  subject.offer = Offer::minimal({"relu"});
  std::string applied;
  subject.before = [&](const Call& call) {
    applied += print(call.step) + ";";
    return Skip();
  };
  const Outcome outcome = subject.run(
      "x = array shape=2x2; y = abs x layout=ba; z = relu y; b = relu x dtype=s8; c = relu b; relu x out=z");
  EXPECT_EQ(verdict(outcome), "passes");
  EXPECT_EQ(applied, "z = relu y;");
  std::vector<std::string> reasons;
  for (const StepRecord& record : outcome.records) reasons.push_back(record.skipped);
  EXPECT_EQ(reasons, (std::vector<std::string>{"not offered: this layout", "", "not offered: s8",
                                               "an operand comes from a skipped step", "not offered: out="}));
}

TEST_F(Oracle, ComparesALooseAliasOnlyUntilAnotherIsWritten) {
  subject.opaque = true;
  const std::string text = "x = array shape=4 values=1; v = slice x begin=0 end=2; abs v out=v";
  const auto spoil_x = [&] {
    subject.opaque = false;
    subject.floats("x")[3] = 9;
    subject.opaque = true;
  };
  EXPECT_EQ(verdict(with_mistake(text, spoil_x)), "bystander at step 2 in x");
  subject.offer.aliasing = Aliasing::loose;
  const Outcome outcome = with_mistake(text + "; read x; drop x", spoil_x);
  EXPECT_EQ(verdict(outcome), "passes");
  EXPECT_EQ(outcome.records.back().step, 3);
  EXPECT_EQ(outcome.records.back().skipped, "an operand is a loose alias of an array that was written");
  EXPECT_EQ(
      verdict(with_mistake("x = array shape=4 values=1; v = slice x begin=0 end=2; y = abs v", spoil_x)),
      "bystander at step 2 in x");
}

TEST_F(Oracle, ASkippedStepMustChangeNothing) {
  subject.before = [&](const Call&) {
    subject.floats("x")[0] += 1;
    return Skip("not offered");
  };
  EXPECT_EQ(verdict(subject.run("x = array shape=2; abs x out=x")), "bystander at step 1 in x");
}

TEST_F(Oracle, CountsAStepOnANonFiniteInputAsUnchecked) {
  const std::string text = "x = array shape=2 values=0,1; y = div x x; z = relu y";
  subject.after = [&](const Call& call) {
    if (call.output->name == "z") subject.floats("z")[1] = 99;
  };
  const Outcome outcome = subject.run(text);
  EXPECT_EQ(verdict(outcome), "passes");
  EXPECT_FALSE(outcome.records.at(0).unchecked);
  EXPECT_TRUE(outcome.records.at(1).unchecked);
  EXPECT_EQ(outcome.compared, 2 + 1);
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("y")[1] = 99; })), "value at step 1 in y");
}

TEST_F(Oracle, AProductMayBeInfiniteOnlyIfAFactorOverflowsUnderItsScales) {
  subject.offer = Offer::everything();
  for (const std::string key : {"src_scales", "weights_scales", "output_scales"}) {
    for (const auto& [scale, overflows] : {std::pair{"4", false}, {"5", true}}) {
      const std::string text = fmt::format(
          "a = array shape=1x1 values=4e-8; b = array shape=1x1 values=-8e37; s = array shape=1 values={}; "
          "y = matmul {} {}=s",
          scale, key == "weights_scales" ? "b a" : "a b", key);
      const auto passes_with = [&](float y) {
        return !with_mistake(text, [&] { subject.floats("y")[0] = y; }).failure;
      };
      EXPECT_EQ(passes_with(-HUGE_VALF), overflows) << text;
      EXPECT_FALSE(passes_with(1)) << text;
    }
  }
}

TEST_F(Oracle, ChecksEveryFiniteResultAndCountsTheRest) {
  const std::string gelu = "x = array shape=4 values=1,3.4e38,2e38,-3; y = gelu x";
  EXPECT_EQ(subject.run(gelu).left_out, 0);
  const Outcome infinite = with_mistake(gelu, [&] { std::fill_n(subject.floats("y") + 1, 2, HUGE_VALF); });
  ASSERT_EQ(verdict(infinite), "value at step 1 in y");
  EXPECT_EQ(infinite.failure->map, ".xx.");

  const Outcome overflowed = subject.run("x = array shape=3 values=1,1e30,2; y = square x; z = relu y");
  EXPECT_EQ(overflowed.left_out, 1 + 3);
  EXPECT_EQ(overflowed.compared, 3 + 2);
}

TEST_F(Oracle, ASumThatSomeOrderOverflowsIsRightOrNotFinite) {
  for (const char* step :
       {"y = reduce x axes=2", "y = reduce x axes=2 mode=mean", "y = pool x kernel=3 mode=avg"}) {
    const std::string text = std::string("x = array shape=1x1x3 values=3e38,-3e38,3e38;") + step;
    const Outcome infinite = with_mistake(text, [&] { *subject.floats("y") = HUGE_VALF; });
    EXPECT_EQ(verdict(infinite), "passes") << step;
    EXPECT_EQ(infinite.left_out, 1) << step;
    EXPECT_EQ(verdict(with_mistake(text, [&] { *subject.floats("y") = 2e38F; })), "value at step 1 in y")
        << step;
  }
}

TEST_F(Oracle, FindsAResultWithinItsBoundButOutsideItsRange) {
  const struct {
    const char *values, *step;
    float result;
  } cases[] = {
      {"-20", "soft_relu x", -1e-6F},
      {"30", "sigmoid x", 1.0000001F},
      {"-30", "tanh x", -1.0000001F},
      {"-200", "exp x", -1e-38F},
      {"-30", "elu x", -1.0000001F},
      {"3", "softmax x", 1.0000001F},
      {"3", "log_softmax x", 1e-7F},
      {"-10", "add x x post=soft_relu", -1e-6F},
      {"0", "add x x post=exp,clip:0:1", 1.0000001F},
  };
  for (const auto& c : cases) {
    const std::string text = std::string("x = array shape=1 values=") + c.values + "; y = " + c.step;
    EXPECT_EQ(verdict(with_mistake(text, [&] { *subject.floats("y") = c.result; })), "range at step 1 in y")
        << text;
  }
}

TEST_F(Oracle, ARangeIsThatOfTheLastPostOpAndHidesNoOtherFinding) {
  const std::string x = "x = array shape=2 values=-20;";
  for (const char* steps :
       {"y = soft_relu x post=add:x", "y = copy x; soft_relu x out=y req=add",
        "y = add x x post=soft_relu,linear:1:-1", "y = add x x post=clip:0.1:0.3 dtype=s8"})
    EXPECT_EQ(verdict(subject.run(x + steps)), "passes") << steps;
  for (const char* name : {"x", "y"}) {
    const Outcome outcome = with_mistake(x + "y = soft_relu x", [&] {
      subject.floats("y")[0] = -1e-6F;
      subject.floats(name)[1] = 1;
    });
    EXPECT_EQ(verdict(outcome), *name == 'x' ? "bystander at step 1 in x" : "value at step 1 in y");
  }
}

// Step i makes `ai`. `middle` comes after a600.
std::string chain_of(int steps, const std::string& middle = "") {
  std::string text = "a0 = array shape=4x4";
  for (int i = 1; i < steps; ++i) text += fmt::format("; a{} = relu a{}{}", i, i - 1, i == 600 ? middle : "");
  return text;
}

TEST_F(Oracle, LooksAtALongProgramInLinearTime) {
  const Outcome outcome = subject.run(chain_of(4000));
  EXPECT_EQ(verdict(outcome), "passes");
  EXPECT_LT(subject.inspections, 4000 * 64);
  EXPECT_LT(outcome.work, 4000 * 64 * 54);

  subject.inspections = 0;
  subject.run(chain_of(256));
  EXPECT_GE(subject.inspections, 256 * 255 / 2);
}

TEST_F(Oracle, NamesTheRightStepAmongHundredsOfLiveArrays) {
  const auto at = [&](int step, const std::string& text, const std::function<void()>& mistake) {
    subject.after = [&](const Call& call) {
      if (call.output->name == fmt::format("a{}", step)) mistake();
    };
    return verdict(subject.run(text));
  };
  const auto spoil = [&] { subject.floats("a7")[3] += 1; };
  for (const int step : {598, 599, 600}) {
    // Whatever becomes of the victim before the next look at all arrays.
    for (const char* then : {"", "; drop a7", "; copy a1 out=a7", "; r = reuse a7 shape=2", "; b = relu a7"})
      EXPECT_EQ(at(step, chain_of(605, then), spoil), fmt::format("bystander at step {} in a7", step))
          << then;
    EXPECT_EQ(at(step, chain_of(605, "; drop a7"), [&] { subject.bytes("a7")[-1] = {}; }),
              fmt::format("out-of-bounds at step {}", step));
  }

  // A mistake that does not come again is still a finding.
  int runs = 0;
  EXPECT_NE(
      at(600, chain_of(605), [&] { subject.floats("a7")[3] += runs++ == 0 ? 1.0F : 0.0F; }).find("bystander"),
      std::string::npos);
}

TEST_F(Oracle, ComparesReusedElementsOnlyOnceTheyAreWritten) {
  const std::string text =
      "x = array shape=2; old = array shape=4; r = reuse old shape=2x2; v = at r index=0;"
      "relu x out=v; y = relu x; read r";
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("r")[2] += 1; })), "passes");
  int calls = 0;
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("r")[1] += static_cast<float>(calls++); })),
            "bystander at step 5 in r");
}

TEST_F(Oracle, ChecksEachResultAndWhatLiesBetweenThem) {
  subject.offer = Offer::everything();
  const std::string text =
      "x = array shape=4x3; dy = array shape=4x3; c = array shape=3 range=1,9; all = array shape=7;"
      "ds = slice all begin=0 end=3; db = slice all begin=4 end=7;"
      "dx = batch_norm_grad x dy c c c out=-,ds,db req=add";
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("dx")[0] += 1; })), "value at step 6 in dx");
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("all")[2] += 1; })), "value at step 6 in ds");
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("all")[3] += 1; })),
            "bystander at step 6 in all");
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.floats("all")[4] += 1; })), "value at step 6 in db");
}

TEST_F(Oracle, ChecksTheScalesThatAStepComputesAsAResult) {
  subject.offer = Offer::everything();
  const std::string text =
      "x = array shape=2x4; w = array shape=4x32; s = array shape=2 dtype=e8m0;"
      "y = matmul x w dtype=f8_e4m3 mx_scales=s:3:1x32";
  EXPECT_EQ(verdict(with_mistake(text, [&] { subject.bytes("s")[1] ^= std::byte{4}; })),
            "value at step 3 in s");
}

TEST_F(Oracle, GoesOnWithEachNewResultOfASkippedStep) {
  const Outcome outcome = subject.run(
      "x = array shape=4x3; c = array shape=3 range=1,9; dx, ds, db = batch_norm_grad x x c c c; y = add ds "
      "db");
  EXPECT_EQ(verdict(outcome), "passes");
  EXPECT_NE(outcome.records.at(0).skipped, "");
  EXPECT_EQ(outcome.records.at(1).skipped, "");
}

}  // namespace
}  // namespace layoutfuzz::sabotage
