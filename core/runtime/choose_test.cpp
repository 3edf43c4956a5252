// What the core tries before its plain kernel.
#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/onednn/primitive.hpp"
#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

// Why each plain kernel of `operation` was needed, those of staging included.
std::vector<std::string> reasons_for_plain(const Operation& operation, const Values& expected) {
  std::vector<std::string> reasons;
  observer = [&](const Launch& launch) {
    if (launch.primitive == nullptr) reasons.emplace_back(launch.reason);
  };
  const Array result = operation.result();
  observer = nullptr;
  EXPECT_EQ(result.read(), expected);
  return reasons;
}

using Reasons = std::vector<std::string>;

TEST(Choice, TheObserverHearsWhyThePlainKernelWasNeeded) {
  const Array x = filled(-2, {2}), wide = array_of({-2, -2}, {2}, DType::f64);
  EXPECT_EQ(reasons_for_plain(add(x, x), {-4, -4}), Reasons{});
  EXPECT_EQ(reasons_for_plain(add(x, x).through_fallback(), {-4, -4}), Reasons{"it was asked for"});
  EXPECT_EQ(reasons_for_plain(add(wide, wide), {-4, -4}).at(0), "oneDNN has no f64");
}

// No primitive of that kind takes post-ops.
TEST(Choice, PostOpsThatNothingFusesRunAsPrimitives) {
  const Array x = array_of({-1, 2, -3, 4}, {1, 4}), slope = filled(2, {1, 4});
  EXPECT_EQ(reasons_for_plain(prelu(x, slope).then({Unary::abs}).then(Binary::sub, slope), {0, 0, 4, 2}),
            Reasons{});
}

// The workaround binary-per-channel-post-op turns down the first kernel for this.
TEST(Choice, AKernelThatIsTurnedDownGivesWayToAnotherOfOnednn) {
  const Array x = numbered({1, 2, 2}, "acb"), channels = array_of({10, 20}, {1, 2, 1});
  EXPECT_EQ(reasons_for_plain(add(x, x).then(Binary::add, channels), {10, 12, 24, 26}), Reasons{});
}

TEST(Choice, AModeNamesALaterImplementationEvenOnceTheFirstHasRun) {
  onednn::Problem problem = onednn::parse_problem("eltwise eltwise_relu src=f32:64:a -> dst=f32:64:a");
  const auto first = onednn::Primitive::create(problem).primitive;
  std::array<float, 64> values{};
  first->execute(std::array<void*, 2>{values.data(), values.data()});
  problem.recipe.set_mode("implementation", "second");
  EXPECT_NE(onednn::Primitive::create(problem).primitive->kernel(), first->kernel());
}

}  // namespace
}  // namespace layoutfuzz::core::test
