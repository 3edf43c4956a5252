// Each expected value is worked out from the definitions, not taken from an output.
#include <gtest/gtest.h>

#include <layoutfuzz/reference/operators.hpp>
#include <layoutfuzz/reference/quantization.hpp>

namespace layoutfuzz::reference {
namespace {

using Values = std::vector<double>;

Result result_of(const Shape& shape, const Values& values) {
  Result y(shape);
  std::copy(values.begin(), values.end(), y.numbers.begin());
  return y;
}

Values numbers_of(const Result& y) { return as_operand(y).values; }

TEST(TinyTypes, RoundToTheNearestAndTiesToEven) {
  EXPECT_EQ(nearest(2.5, DType::s4), 2);
  EXPECT_EQ(nearest(-20, DType::s4), -8);
  EXPECT_EQ(nearest(20, DType::u4), 15);
  EXPECT_EQ(nearest(17, DType::f8_e4m3), 16);
  EXPECT_EQ(nearest(19, DType::f8_e4m3), 20);
  EXPECT_EQ(nearest(0x1.8p-9, DType::f8_e4m3), 0x1p-8);
  EXPECT_EQ(nearest(11, DType::f8_e5m2), 12);
  EXPECT_EQ(nearest(70000, DType::f8_e5m2), infinity);
  EXPECT_EQ(nearest(5, DType::f4_e2m1), 4);
  EXPECT_EQ(nearest(0.75, DType::f4_e2m1), 1);
  EXPECT_EQ(bytes_for(DType::u4, 5), 3);
}

TEST(Blocks, FollowTheMaskAndTheGroups) {
  const Values scales{10, 11, 12, 13};
  EXPECT_EQ(gather(scales, Blocks{1}.of_each({2, 2})).values, (Values{10, 10, 11, 11}));
  EXPECT_EQ(gather(scales, Blocks{2}.of_each({2, 2})).values, (Values{10, 11, 10, 11}));
  EXPECT_EQ(gather(scales, Blocks{3, {2, 1}}.of_each({4, 2})).values,
            (Values{10, 11, 10, 11, 12, 13, 12, 13}));
}

TEST(Quantization, TakesTheZeroPointFirstAndGivesItLast) {
  const Tensor scales{{2}, {2, 0.5}}, zero_points{{2}, {1, -4}};
  EXPECT_EQ(dequantized({{{2}, {5, 6}}, scales, zero_points}).values, (Values{8, 5}));
  Result y = result_of({2}, {8, 5});
  quantize(y, &scales, &zero_points);
  EXPECT_EQ(numbers_of(y), (Values{5, 6}));
}

TEST(Quantization, MicroscalingClampsWhatItsScaleLeavesTooLarge) {
  Result y = result_of({2, 2}, {31, 1, 3, -12});
  EXPECT_EQ(numbers_of(quantize_dynamically(y, {1}, DType::f8_e4m3)), (Values{0x1p-4, 0x1p-5}));
  EXPECT_EQ(numbers_of(y), (Values{448, 16, 96, -384}));
}

TEST(Attention, AveragesTheValuesOfTheKeysThatItSees) {
  const Tensor q{{1, 2, 2, 1}, {0, 0, 0, 0}}, k{{1, 1, 2, 1}, {1, 2}}, v{{1, 1, 2, 1}, {4, 8}};
  const Tensor second{{1, 1, 1, 2}, {0, 1}}, not_second{{1, 1, 1, 2}, {0, -infinity}};
  EXPECT_EQ(numbers_of(attention(q, k, v, {})), (Values{6, 6, 6, 6}));
  EXPECT_EQ(numbers_of(attention(q, k, v, {.visible = &second})), (Values{8, 8, 8, 8}));
  EXPECT_EQ(numbers_of(attention(q, k, v, {.added = &not_second})), (Values{4, 4, 4, 4}));
  EXPECT_EQ(numbers_of(attention(q, k, v, {.diagonal = 0})), (Values{4, 6, 4, 6}));
}

TEST(Softmax, IsCheckedUnderAMaskOfMinusInfinity) {
  const Tensor q{{1, 1, 1, 1}, {1}}, k{{1, 1, 3, 1}, {2, 2, 2}}, v{{1, 1, 3, 1}, {1, 100, 3}};
  const Tensor mask{{1, 1, 1, 3}, {0, -infinity, 0}};
  const Number y = attention(q, k, v, {.added = &mask}).numbers[0];
  EXPECT_DOUBLE_EQ(y.value, 2);
  EXPECT_LT(y.bound, 1e-3);
}

}  // namespace
}  // namespace layoutfuzz::reference
