#include "triage/reduce/reduce.hpp"

#include <chrono>
#include <thread>

#include "fuzz/generate/generate.hpp"
#include "harness/testing/setups.hpp"
#include "triage/reduce/simplicity.hpp"

namespace layoutfuzz::test {
namespace {

// It flips f32, after much that has nothing to do with that.
const char* const cluttered = R"(
    w = array shape=8x8x1x1
    old = array shape=3x8x5x5 layout=aBcd16b
    x = conv old w post=relu
    bytes = copy w dtype=s8
    v = slice x begin=1 end=3
    p = permute v order=0,2,3,1
    y = array shape=2x5x5x8 layout=acdb
    flip p axis=2 out=y req=add
    read y)";

std::string reduced(const Setup& setup, const std::string& text, double timeout = 0) {
  Worker worker(setup);
  const layoutfuzz::Test test = [&](const Program& program) {
    return worker.run(program, Guard::end, State::forgotten, timeout).failure;
  };
  const Program program = parse(text);
  return print(reduce({program, test(program).value()}, test).program);
}

std::string reduced_with_fault(const std::string& fault) {
  return reduced(core_with(fault),
                 read_file(source_path("corpus/integration/" + fault + ".lf"), max_program_bytes));
}

// Fails in the first step of an operator that fits, without running anything.
layoutfuzz::Test failing_in(const std::string& op, const std::function<bool(const Call&)>& fits) {
  return [=](const Program& program) -> std::optional<Failure> {
    Checker checker;
    for (int step = 0; step < std::ssize(program.steps); ++step) {
      const Call call = checker.add(program.steps[step]);
      if (call.step.op->name == op && fits(call))
        return Failure{.step = step, .kernel = call.inputs[0]->dtype == DType::f32 ? "float" : "other"};
    }
    return std::nullopt;
  };
}

std::string reduced(const layoutfuzz::Test& test, const std::string& text,
                    const ReduceOptions& options = {}) {
  const Program program = parse(text);
  return print(reduce({program, test(program).value()}, test, options).program);
}

TEST(Reduce, KeepsOnlyTheResultsAndOperandsThatTheFailureNeeds) {
  const auto has_shift = [](const Call& call) { return call.step.results.back().place == 2; };
  const Step last = parse(reduced(failing_in("batch_norm_grad", has_shift), R"(
      x = array shape=2x3x4
      c = array shape=3
      db = array shape=3
      dx, ds = batch_norm_grad x x c c c layout=acb out=-,-,db req=add)"))
                        .steps.back();
  EXPECT_TRUE(print(last).starts_with("-,-," + last.result() + " = ")) << print(last);
  EXPECT_EQ(last.input_at(2), std::nullopt) << print(last);
}

TEST(Reduce, ShrinksWindowsAndKeepsTheirOverlap) {
  const auto overlaps = [](const Call& call) { return call.inputs[0]->view.may_overlap_itself(); };
  EXPECT_EQ(reduced(failing_in("relu", overlaps), R"(
      x = array shape=3x17x5 layout=aBc8b
      u = unfold x axis=1 size=6 step=2
      y = relu u)"),
            "a = array shape=3\nb = unfold a size=2\nc = relu b\n");
  EXPECT_EQ(reduced(failing_in("relu", overlaps), R"(
      x = array shape=3x17x5 layout=aBc8b
      u = as_strided x shape=4x5x6 strides=20x3x2 offset=9
      y = relu u)"),
            "a = array shape=1\nb = as_strided a shape=2 strides=0\nc = relu b\n");
}

TEST(Reduce, ShrinksAScatterThroughABitcast) {
  const auto into_bits = [](const Call& call) { return call.output->is_bitcast(); };
  EXPECT_EQ(reduced(failing_in("scatter", into_bits), R"(
      x = array shape=4x9x5 layout=acb
      v = bitcast x dtype=s32
      i = array shape=1x7x5 dtype=u8 range=0,8
      u = array shape=4x7x5 dtype=bf16
      scatter v i u axis=1 mode=add out=v req=inplace)"),
            "a = array shape=1\nb = bitcast a dtype=s32\nc = array shape=1\nscatter c b c out=b\n");
}

TEST(Reduce, ShrinksALargeFailureFirstAndKeepsItsKernel) {
  const Program program = parse(R"(
      x = array shape=1x256x56x56 layout=acdb
      w = array shape=256x256x3x3
      y = conv x w pad=1 weights=any layout=acdb post=relu)");
  double work = 0;
  const layoutfuzz::Test test = [&](const Program& candidate) -> std::optional<Failure> {
    work += validate(candidate);
    const Step& last = candidate.steps.back();
    if (last.op->name != "conv") return std::nullopt;
    Checker checker;
    for (const Step& step : candidate.steps) checker.add(step);
    const bool is_wide = checker.find(last.inputs[0])->shape()[1] > 40;
    return Failure{.step = static_cast<int>(candidate.steps.size()) - 1,
                   .kernel = is_wide ? "wide" : "narrow"};
  };
  const Failing least = reduce({program, test(program).value()}, test, {.by_kernel = true});
  EXPECT_EQ(least.failure.kernel, "wide");
  EXPECT_NE(print(least.program).find("shape=1x41x1\n"), std::string::npos) << print(least.program);
  EXPECT_LT(work, 3 * validate(program));
}

TEST(Reduce, ReachesTheMinimumOfAFault) {
  EXPECT_EQ(reduced_with_fault("read-blocked-view"),
            "a = array shape=2x1 layout=Ab8a\nb = slice a begin=1 end=2\nread b\n");
  EXPECT_EQ(
      reduced_with_fault("reused-view-offset"),
      "a = array shape=2\nb = reuse a shape=2\nc = slice b begin=1 end=2\nd = array shape=1\ncopy d out=c\n");
  EXPECT_EQ(reduced_with_fault("fallback-inplace"),
            "a = array shape=1x1 layout=Ab8a\nflatten a out=a req=inplace\n");
}

TEST(Reduce, WorksOnACrash) {
  EXPECT_EQ(reduced(flawed_with("crash"), cluttered), "a = array shape=3\nb = flip a\n");
}

TEST(Reduce, WorksOnAHang) {
  EXPECT_EQ(reduced(flawed_with("hang"), "x = array shape=4\ny = relu x\nz = flip y", 0.2),
            "a = array shape=3\nb = flip a\n");
}

TEST(Reduce, DoesNotSlipToAnotherKindOfFailure) {
  EXPECT_EQ(reduced(flawed_with("two-kinds"), "x = array shape=4x5 dtype=s8\ny = flip x"),
            "a = array shape=3 dtype=s8\nb = flip a\n");
}

TEST(Reduce, DoesNotSlipToAnotherKernelOfABareSubject) {
  const layoutfuzz::Test test = failing_in("flip", [](const Call& /*call*/) { return true; });
  const char* const text = "x = array shape=4x5 dtype=s8\ny = flip x";
  EXPECT_EQ(reduced(test, text), "a = array shape=1\nb = flip a\n");
  EXPECT_EQ(reduced(test, text, {.by_kernel = true}), "a = array shape=1 dtype=s8\nb = flip a\n");
}

TEST(Reduce, FindsTheEdgeOfALongDim) {
  const layoutfuzz::Test test =
      failing_in("matmul", [](const Call& call) { return call.inputs[0]->shape().back() > 1024; });
  EXPECT_EQ(reduced(test, "x = array shape=2x7x3000\nw = array shape=2x3000x9\ny = matmul x w"),
            "a = array shape=1x1025\nb = array shape=1025x1\nc = matmul a b\n");
}

TEST(Reduce, ShrinksGroupsWithTheirChannels) {
  const layoutfuzz::Test test =
      failing_in("conv", [](const Call& call) { return call.step.integer("groups") > 1; });
  EXPECT_EQ(reduced(test, "x = array shape=1x61x4\nw = array shape=122x1x2\ny = conv x w groups=61"),
            "a = array shape=1x2x1\nb = array shape=2x1x1\nc = conv a b groups=2\n");
}

TEST(Reduce, MakesOneSliceOfAChainOfViews) {
  const layoutfuzz::Test test = failing_in("relu", [](const Call& call) {
    return call.inputs[0]->view.offset > 0 && count(call.inputs[0]->shape()) > 0;
  });
  EXPECT_EQ(reduced(test, "x = array shape=3x4x6\nv = at x index=2\nr = reshape v shape=2x12\ny = relu r"),
            "a = array shape=2\nb = slice a begin=1 end=2\nc = relu b\n");
}

TEST(Reduce, GivesTheBestSoFarOnceItsTimeIsUp) {
  const layoutfuzz::Test flips = failing_in("flip", [](const Call& /*call*/) { return true; });
  const Failing start(parse(cluttered), flips(parse(cluttered)).value());
  int tries = 0;
  const layoutfuzz::Test slow = [&](const Program& program) {
    ++tries;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return flips(program);
  };
  EXPECT_EQ(print(reduce(start, slow, {.seconds = 0}).program), print(start.program));
  EXPECT_EQ(tries, 0);
  EXPECT_TRUE(flips(reduce(start, slow, {.seconds = 0.1}).program));
  EXPECT_LE(tries, 1);
}

TEST(Reduce, TriesNothingThatIsFarMoreWorkThanTheProgram) {
  const Program program =
      parse("a = array shape=1x1000\nb = array shape=1000x1\nc = array shape=1\ny = matmul a b c");
  double most = 0;
  const layoutfuzz::Test passes = [&](const Program& candidate) {
    most = std::max(most, validate(candidate));
    return std::optional<Failure>();
  };
  reduce({program, {.step = 3}}, passes);
  EXPECT_GT(most, 0);
  EXPECT_LT(most, 2e6);
}

TEST(Simplifications, AreValidAndSimpler) {
  std::size_t total = 0;
  for (std::uint64_t index = 0; index < 3; ++index) {
    const Program program = parse(print(generate({}, 1, index)));
    for (const Program& simpler : simplifications(program)) {
      ASSERT_NO_THROW(validate(simpler)) << print(simpler);
      ASSERT_TRUE(is_simpler(simpler, program) && !is_simpler(program, simpler)) << print(simpler);
      ++total;
    }
  }
  EXPECT_GT(total, 100);
}

}  // namespace
}  // namespace layoutfuzz::test
