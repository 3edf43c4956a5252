#include "core/runtime/ranges.hpp"

#include <cfloat>
#include <cmath>

#include <gtest/gtest.h>

#include <layoutfuzz/core/access.hpp>
#include <layoutfuzz/core/operators.hpp>

#include "core/onednn/architecture.hpp"
#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

Values gradient(Activation activation, double x) {
  return eltwise_grad(activation, filled(x, {19}), filled(1, {19})).result().read();
}

TEST(Ranges, OnlyTheValuesThatAKernelGetsWrongLeaveIt) {
  for (const Activation activation :
       {Activation{Unary::mish}, Activation{Unary::gelu_tanh}, Activation{Unary::swish, 3}}) {
    const Launches launches;
    gradient(activation, 1e12);
    EXPECT_EQ(gradient(activation, 3e38), Values(19, 1));
    EXPECT_EQ(gradient(activation, -3e38), Values(19, 0));
    gradient(activation, -1e12);
    // There the kernel is wrong far sooner: corpus/known/arm-swish-far-below-zero.lf.
    if (activation.function == Unary::swish && onednn::architecture() == "aarch64") continue;
    const std::string& kernel = launches.kernels.at(0);
    EXPECT_NE(kernel, "plain");
    // Only mish is right in oneDNN's reference kernel.
    const std::string other = activation.function == Unary::mish ? "ref:any" : "plain";
    EXPECT_EQ(launches.kernels, (std::vector<std::string>{kernel, other, other, kernel}));
  }
}

TEST(Ranges, AResultOutsideItsRangeIsRepairedWithoutLeavingOnednn) {
  const Launches launches;
  const Array x = array_of({-12, -20, -25, -75}, {4});
  for (const double value : eltwise({Unary::soft_relu}, x).result().read()) EXPECT_GE(value, 0);
  for (const double value : binary(Binary::min, x, x).then({Unary::soft_relu}).result().read())
    EXPECT_GE(value, 0);
  EXPECT_LE(softmax(array_of({-7, 7}, {1, 2}), 1, Softmax::logarithm).result().read()[1], 0);
  for (const std::string& kernel : launches.kernels) EXPECT_NE(kernel, "plain");
}

TEST(Ranges, GeluOfAHugeNumberIsThatNumberEvenFusedAndInPlace) {
  const Values huge{0x1p127, FLT_MAX};
  const Array x = array_of(huge, {2});
  EXPECT_EQ(eltwise({Unary::gelu}, x).result().read(), huge);
  binary(Binary::max, x, filled(0, {2})).then({Unary::gelu}).into(x, Request::inplace);
  EXPECT_EQ(x.read(), huge);
}

TEST(Ranges, MendingChangesOnlyWhatIsOutOfRange) {
  for (const DType type : {DType::f32, DType::bf16, DType::f16}) {
    const auto mended = [&](Mending mending) {
      const Array x = array_of({-0.5, 0, 3, NAN}, {4}, type);
      EXPECT_TRUE(mend(mending, read_access(x)));
      Values values = x.read();
      EXPECT_TRUE(std::isnan(values.back()));
      values.pop_back();
      return values;
    };
    EXPECT_EQ(mended(Mending::not_negative), (Values{0, 0, 3}));
    EXPECT_EQ(mended(Mending::not_positive), (Values{-0.5, 0, 0}));
    EXPECT_TRUE(mend(Mending::finite, read_access(array_of({-60000, 60000}, {2}, type))));
    EXPECT_FALSE(mend(Mending::finite, read_access(array_of({1, -HUGE_VAL}, {2}, type))));
  }
}

TEST(Ranges, ARelayoutKeepsEveryBitOfS32) {
  const Values values(100 * 100, 0x1p24 + 1);
  const Array x = array_of(values, {100, 100}, DType::s32, "AB16b48a4b");
  x.relayout("BA4b8a8b4a", x.shape());
  EXPECT_EQ(x.read(), values);
}

}  // namespace
}  // namespace layoutfuzz::core::test
