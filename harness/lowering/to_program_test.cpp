#include "harness/lowering/to_program.hpp"

#include <set>

#include <gtest/gtest.h>

#include "fuzz/generate/generate.hpp"
#include "harness/subjects/builtin.hpp"
#include "harness/subjects/onednn/subject.hpp"

namespace layoutfuzz::lowering {
namespace {

ReproducerInput reproducer_input_of(const Program& program) {
  return subjects::last_context(executor::local(), program, Guard::end);
}

std::string problem_of(const std::string& text) { return print(reproducer_input_of(parse(text)).problem); }

TEST(Lowering, SaysAStepInOneDnnsTerms) {
  EXPECT_EQ(
      problem_of(
          "x = array shape=1x4x5\nw = array shape=6x2x2\ny = conv x w groups=2 dilation=2 post=sigmoid"),
      "conv convolution_direct stride=1 dilation=1 pad=0 pad_end=0 src=f32:1x4x5:abc "
      "weights=f32:2x3x2x2:abcd -> "
      "dst=f32:1x6x3:any +eltwise_logistic:0:0");
  EXPECT_EQ(problem_of("x = array shape=3x6\nv = slice x begin=1 end=3\ny = shuffle v groups=2 layout=ba"),
            "shuffle axis=1 group_size=3 src=f32:3x6:ab/submemory:2x6:1x0 -> dst=f32:2x6:ba");
}

// The same problem, whichever way its descriptors were made.
void expect_same(const ReproducerInput& a, const ReproducerInput& b) {
  EXPECT_TRUE(a.problem.recipe == b.problem.recipe && a.problem.posts == b.problem.posts);
  ASSERT_EQ(a.operands.size(), b.operands.size());
  for (std::size_t i = 0; i < a.operands.size(); ++i) {
    const ReproducerInput::Operand &x = a.operands[i], &y = b.operands[i];
    EXPECT_TRUE(x.argument == y.argument && x.flat.dtype == y.flat.dtype && x.flat.dims == y.flat.dims &&
                x.packed == y.packed)
        << i;
    if (x.packed || count(x.flat.dims) == 0) continue;
    EXPECT_TRUE(x.flat.layout ? y.flat.layout && x.flat.layout->matches(*y.flat.layout) : !y.flat.layout)
        << i;
    EXPECT_EQ(x.origin, y.origin) << i;
  }
}

// Only arrays and views go before the step, so no bug of oneDNN's can end this test.
TEST(Raising, AProgramOfAProblemLowersToThatProblem) {
  const Offer offer = builtin_subjects()[1].offer;
  std::set<std::string_view> kinds;
  for (std::uint64_t index = 0; index < 1500; ++index) {
    Program program = parse(print(generate(offer, 1, index)));
    const auto first = std::find_if(program.steps.begin(), program.steps.end(), [](const Step& step) {
      return step.op->computes() || step.op->form == Form::relayout || step.op->form == Form::read;
    });
    first->keys.erase("span");  // no array has such strides
    program.steps.erase(first + 1, program.steps.end());
    std::optional<ReproducerInput> context;
    try {
      context = reproducer_input_of(program);
    } catch (const std::runtime_error&) {
      continue;  // the bare subject skips it
    }
    SCOPED_TRACE(print(program) + print(context->problem));
    try {
      expect_same(*context, reproducer_input_of(parse(print(to_program(context->problem)))));
    } catch (const Unrunnable& refusal) {
      ADD_FAILURE() << refusal.reason;
    }
    kinds.insert(context->problem.recipe.kind->name);
  }
  kinds.insert("fusion");  // only the subject onednn-graph has it
  EXPECT_EQ(kinds.size(), dnn::kinds().size());
}

TEST(Raising, KeepsStridesThatNoSliceHas) {
  const dnn::Problem problem =
      dnn::parse_problem("eltwise eltwise_abs src=f32:2x2x2:@7x3x1 -> dst=f32:2x2x2:abc");
  EXPECT_TRUE(print(to_program(problem))
                  .starts_with("x0 = array shape=12\nx1 = as_strided x0 shape=2x2x2 strides=7x3x1\n"))
      << print(to_program(problem));
}

TEST(Raising, KeepsTheValuesAndTheOverlap) {
  const dnn::Problem problem =
      dnn::parse_problem("eltwise eltwise_elu alpha=0.1 src=f32:2:@2 -> dst=f32:2:@2");
  EXPECT_EQ(print(to_program(problem, {{{7, 8}}, true})),
            "x0 = array shape=3 values=7,0,8\nx1 = slice x0 begin=0 end=3 step=2 via=pointer\nelu x1 "
            "alpha=0.1 out=x1\n");
}

}  // namespace
}  // namespace layoutfuzz::lowering
