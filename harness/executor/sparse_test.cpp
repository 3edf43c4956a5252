#include "harness/executor/sparse.hpp"

#include <gtest/gtest.h>

#include <layoutfuzz/harness/oracle.hpp>

#include "harness/executor/pool_setting.hpp"
#include "harness/subjects/onednn/subject.hpp"
#include "harness/testing/setups.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz::executor {
namespace {

TEST(SparseOperands, LieFarApartUntilTheRunIsOver) {
  std::vector<char> bytes{'a', 'b', '-', 'c', 'd'};
  const std::vector buffers{std::as_writable_bytes(std::span(bytes))};
  constexpr std::size_t far = std::size_t{1} << 34;
  const std::vector<Handle> handles(2, {0, 0, {2, 2, 3, far}});
  {
    const SparseOperands operands(buffers, handles);
    EXPECT_EQ(operands.data[0], operands.data[1]);
    auto* data = static_cast<char*>(operands.data[0]);
    EXPECT_EQ(data[far], 'c');
    EXPECT_EQ(data[far / 2], 0);
    data[far + 1] = data[2] = '!';
  }
  EXPECT_EQ(std::string(bytes.begin(), bytes.end()), "ab!c!");
}

TEST(SparseOperands, AStepWithASpanGetsStridesPast32BitsAndIsCompared) {
  const Program program = parse("p = array shape=3x8\nx = slice p axis=1 begin=1 end=5\ny = copy x span=33");
  const lowering::ReproducerInput input = subjects::last_context(local(), program, Guard::end);
  EXPECT_EQ(input.problem.inputs[0].desc.layout->strides, (Shape{(Index{1} << 32) + 8, 1}));
  EXPECT_TRUE(input.is_sparse);
  const Outcome outcome =
      run(parse("p = array shape=3x8\nx = slice p axis=1 begin=1 end=5\nrelu x out=x span=33"),
          *subjects::make_bare(local()));
  EXPECT_FALSE(outcome.failure);
  EXPECT_EQ(outcome.records.back().skipped, "");
}

TEST(SparseOperands, AGemmThatWouldCopyItsGapsIsSkipped) {
  static const SubjectType bare{"onednn"};
  layoutfuzz::Setup setup = test::core_with();
  setup.subject = &bare;
  setup.isa = isa_or_best(setup, "sse41");
  const Outcome outcome = Worker(setup).run(parse(R"(
    p = array shape=3x8 dtype=s8
    a = slice p axis=1 begin=0 end=4
    b = array shape=4x2 dtype=s8 multiple=2
    z = array shape=1 dtype=s8 values=3
    y = gemm a b src_zero_points=z dtype=s32 span=40)"),
                                            Guard::end, State::fresh);
  EXPECT_FALSE(outcome.failure);
  EXPECT_TRUE(test::contains(outcome.records.back().skipped, "temporary memory"));
}

TEST(PoolSetting, NeverHasMoreThreadsThanThePrimitiveWasMadeFor) {
  const auto setting = [](const std::string& mode) {
    return PoolSetting(
        core::onednn::parse_problem("reorder threadpool=" + mode + " src=f32:2:a -> dst=f32:2:a"), 9);
  };
  EXPECT_EQ(setting("late").threads, 9);
  EXPECT_EQ(setting("half").threads, 5);
  EXPECT_EQ(setting("one").threads, 1);
  EXPECT_TRUE(setting("half").runs_late);
  EXPECT_FALSE(setting("prompt").runs_late);
}

}  // namespace
}  // namespace layoutfuzz::executor
