#include "harness/oracle/test_support.hpp"

namespace layoutfuzz::sabotage {
namespace {

// The partial sums pass 2^24 by far, so an accumulator of f32 might be off by thousands.
TEST_F(Oracle, HoldsALongSumOfInt8ToAnIntegerAccumulator) {
  subject.offer = Offer::everything();
  for (const std::string op : {"matmul", "gemm"}) {
    const std::string program =
        "a = array shape=1x4096 dtype=u8 values=255; b = array shape=4096x1 dtype=s8 values=127,-126; y = " +
        op + " a b dtype=f32";
    EXPECT_FALSE(with_mistake(program, [] {}).failure) << op;
    EXPECT_EQ(verdict(with_mistake(program, [&] { subject.floats("y")[0] += 1; })), "value at step 2 in y")
        << op;
  }
}

}  // namespace
}  // namespace layoutfuzz::sabotage
