#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

using Role = Quantization::Role;

TEST(Quantized, ACachedPrimitiveReadsItsScalesAtEachCall) {
  const Array x = array_of({1, 2}, {1, 2}, DType::u8), w = array_of({2, 4, 6, 8}, {2, 2}, DType::s8);
  const Array all = array_of({9, 1, 2}, {3}), scales = all.slice(0, 1, 3);
  Operation product = matmul(x, w);
  product.with({Role::scales, 1, scales, 2});
  EXPECT_EQ(product.result(DType::f32).read(), (Values{14, 40}));
  copy(array_of({9, 0.5, 4}, {3})).into(all);
  EXPECT_EQ(product.result(DType::f32).read(), (Values{7, 80}));
}

TEST(Quantized, WeightsOfFourBitsHaveAZeroPointForEachGroup) {
  const Array w = array_of({15, 1, 2, 3, 4}, {5, 1}, DType::u4).slice(0, 1, 5);
  const Array zero_points = array_of({1, 2}, {2}, DType::u4);
  EXPECT_EQ(matmul(array_of({1, 10, 100, 1000}, {1, 4}), w)
                .with({Role::zero_points, 1, zero_points, 3, {2, 1}})
                .result()
                .read(),
            Values{2110});
}

TEST(Quantized, AWriteOfFourBitsKeepsTheOtherHalfOfTheByte) {
  const Array all = array_of({1, 2, 3, 4, 5}, {5}, DType::s4);
  copy(array_of({-7, 20}, {2})).into(all.slice(0, 1, 3));
  EXPECT_EQ(all.read(), (Values{1, -7, 7, 4, 5}));
}

TEST(Quantized, RefusesScalesThatDoNotFit) {
  const Array x = numbered({2, 4}), two = filled(1, {2});
  for (const Quantization& bad :
       {Quantization{Role::scales, 0, two, 2}, Quantization{Role::scales, 0, two, 4},
        Quantization{Role::scales, 1, two, 1}, Quantization{Role::zero_points, 0, two, 1},
        Quantization{Role::scales, 0, two, 3, {1, 3}}})
    EXPECT_THROW(copy(x).with(bad).result(), Error) << bad.target << ' ' << bad.mask;
}

}  // namespace
}  // namespace layoutfuzz::core::test
