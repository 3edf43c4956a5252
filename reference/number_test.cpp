#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include <layoutfuzz/reference/dtype.hpp>

namespace layoutfuzz::reference {
namespace {

bool is_exactly(Number number, double value) { return number.value == value && number.bound == 0; }
bool covers(Number number, double value) { return std::fabs(value - number.value) <= number.bound; }

Number total_of(const std::vector<Number>& terms) {
  Sum sum;
  for (const Number term : terms) sum.add(term);
  return sum.total();
}

TEST(Number, IsExactWhileF32HoldsEveryResult) {
  EXPECT_TRUE(is_exactly(Number(3) * 4 - 5, 7));
  EXPECT_TRUE(is_exactly(Number(3) / 4, 0.75));
  EXPECT_TRUE(is_exactly(Number(0x1p24 - 1) + 1, 0x1p24));
  EXPECT_TRUE(is_exactly(abs(min(-2, 1)), 2));
  EXPECT_TRUE(is_exactly(max(-2, 1), 1));
}

TEST(Number, ChargesAboutAnUlpWhereF32MustRound) {
  for (const Number number : {Number(0.1), Number(1) / 3, Number(0x1p24) + 1, Number(4097) * 4097}) {
    EXPECT_TRUE(covers(number, static_cast<float>(number.value))) << number.value;
    EXPECT_LT(number.bound, 1.01 * ulp * number.value);
  }
}

TEST(Number, RatioAllowsForAReciprocal) {
  const float by_reciprocal = 41 * (1 / 41.0F);
  ASSERT_NE(by_reciprocal, 1);
  EXPECT_FALSE(covers(Number(41) / 41, by_reciprocal));
  EXPECT_TRUE(covers(ratio(41, 41), by_reciprocal));
}

TEST(Number, CarriesTheErrorOfItsOperands) {
  const Number a = Number::within(10, 1), b = Number::within(4, 2);
  EXPECT_NEAR((a + b).bound, 3, 1e-4);
  EXPECT_NEAR((a - b).bound, 3, 1e-4);
  EXPECT_NEAR((a * b).bound, 11 * 6 - 40, 1e-4);
  EXPECT_NEAR((a / b).bound, 11.0 / 2 - 2.5, 1e-4);
  EXPECT_TRUE(covers(exp(a), std::exp(11)));
  EXPECT_TRUE(covers(sqrt(b), std::sqrt(2)));
  EXPECT_TRUE(covers(max(5, b), 6));
  EXPECT_TRUE(is_exactly(max(7, b), 7));
}

TEST(Number, IsUnspecifiedWhereF32HasNoAnswer) {
  const Number none = Number::unspecified();
  for (const Number number : {Number(1) / 0, 1 / Number::within(1, 1), Number(1e30) * 1e30, exp(Number(89)),
                              log(Number(0)), sqrt(Number(-1)), none + 1, none * 0, max(1, none),
                              min(none, 1), total_of({1, none}), total_of({0x1p127, 0x1p127, -0x1p127})}) {
    EXPECT_FALSE(number.specified()) << number.value;
  }
}

TEST(Number, ReachesTheLimitsOfF32) {
  EXPECT_TRUE(is_exactly(abs(-overflow), overflow));
  EXPECT_TRUE(is_exactly(Number(0x1p126) * 3, 0x1.8p127));
  EXPECT_TRUE(covers(total_of({3e38, -3e38, 3e37}), 3e37));
  EXPECT_TRUE(covers(log(Number(0x1p-126)), std::log(0x1p-126)));
}

TEST(Number, KeepsWhatAnEvaluationThatMayOverflowMustGiveIfItDoesNot) {
  for (const Number number :
       {total_of({0x1p127, 0x1p127, -0x1p127}), ratio(total_of({0x1p127, 0x1p127, -0x1p127}), 1),
        accumulate(total_of({0x1p127, -0x1p127}), 0x1p127, 2), Number(0x1p127).or_overflow()}) {
    EXPECT_FALSE(number.specified());
    EXPECT_TRUE(covers(number.if_finite(), 0x1p127));
    EXPECT_FALSE(covers(number.if_finite(), 0x1.001p127));
    EXPECT_FALSE(min(number, 1).if_finite().specified());
    EXPECT_FALSE((1 / number).if_finite().specified());
  }
  EXPECT_FALSE((Number(1e30) * 1e30).if_finite().specified());
}

TEST(Number, MayFlushATinyResultToZero) { EXPECT_TRUE(covers(Number(0x1p-100) * 0x1p-30, 0)); }

TEST(Number, ComparesOnlyWhereErrorCannotDecide) {
  EXPECT_TRUE(is_exactly(compare(1, 2, 10, 20, 30), 10));
  EXPECT_TRUE(is_exactly(compare(2, 2, 10, 20, 30), 20));
  EXPECT_TRUE(is_exactly(compare(Number::within(3, 0.5), 2, 10, 20, 30), 30));
  EXPECT_FALSE(compare(Number::within(3, 1), 2, 10, 20, 30).specified());
  EXPECT_FALSE(compare(Number::within(2, 1e-6), 2, 10, 20, 30).specified());
}

TEST(Number, BoundsCoverAnF32EvaluationAndStayNarrow) {
  for (int i = 1; i <= 200; ++i) {
    const float x = static_cast<float>(i) / 37;
    const Number n = x;
    const Number number = exp(n / 3) * tanh(n) + sqrt(n) * log(n + 2) + erf(n) + pow(n, -0.75);
    const float single =
        std::exp(x / 3) * std::tanh(x) + std::sqrt(x) * std::log(x + 2) + std::erf(x) + std::pow(x, -0.75F);
    EXPECT_TRUE(covers(number, single)) << x;
    EXPECT_LT(number.bound, 2e-5 * number.value) << x;
  }
}

TEST(Number, AReciprocalRootIsAsTightAsARootAndAQuotient) {
  for (int i = 1; i <= 200; ++i) {
    const float x = static_cast<float>(i) / 37, factor = 1 / std::sqrt(x);
    const Number number = pow(x, -0.5), slope = pow(x, -1.5);
    EXPECT_TRUE(covers(number, factor) && covers(slope, factor / x) &&
                covers(slope, factor * factor * factor));
    EXPECT_LT(number.bound, 4 * ulp * number.value) << x;
    EXPECT_LT(slope.bound, 4 * ulp * slope.value) << x;
  }
}

TEST(Sum, IsExactWhileNoOrderCanRound) {
  EXPECT_TRUE(is_exactly(total_of({}), 0));
  EXPECT_TRUE(is_exactly(total_of({0x1p24 - 1, 1, -0x1p24}), 0));
  EXPECT_TRUE(is_exactly(total_of({0.5, 0.0625, 1000}), 1000.5625));
}

TEST(Sum, AllowsForTheWorstOrder) {
  // In f32, 2^24 + 1 is 2^24, and 2^23 + 1/2 is 2^23.
  EXPECT_TRUE(covers(total_of({0x1p24, -0x1p24, 1}), 0));
  EXPECT_TRUE(covers(total_of({0x1p23, -0x1p23, 0.5}), 0));
  EXPECT_TRUE(covers(total_of({Number::within(1, 0.25), Number::within(1, 0.25)}), 2.5));
}

TEST(Sum, MayTakeASubnormalFactorForZero) {
  Sum sum;
  sum.add_product(0x1p-130, 0x1p127);
  EXPECT_TRUE(covers(sum.total(), 0));
}

TEST(Sum, CoversF32InShuffledOrders) {
  std::mt19937 random(1);
  std::vector<float> terms(500);
  for (float& term : terms) term = static_cast<float>(random() % 2001) / 7 - 100;
  const Number total = total_of({terms.begin(), terms.end()});
  EXPECT_LT(total.bound, 1e-4 * total.value);
  for (int round = 0; round < 50; ++round) {
    std::shuffle(terms.begin(), terms.end(), random);
    float single = 0;
    for (const float term : terms) single += term;
    EXPECT_TRUE(covers(total, single));
  }
}

TEST(Sum, MayHaveStartedFromWhatIsAddedToIt) {
  EXPECT_TRUE(is_exactly(accumulate(total_of({5, -3}), 10, 2), 12));
  // Started from 2^-10, the partial sum 2^20 + 2^-10 loses it.
  EXPECT_TRUE(covers(accumulate(total_of({0x1p20, -0x1p20}), 0x1p-10, 2), 0));
  EXPECT_TRUE(is_exactly(accumulate(0, 0x1p-10, 1), 0x1p-10));
}

TEST(DType, NearestRoundsTiesToEvenAndSaturatesIntegers) {
  const struct {
    DType type;
    double value, nearest;
  } cases[] = {
      {DType::f32, 0x1p24 + 1, 0x1p24},
      {DType::f32, 0x1p24 + 3, 0x1p24 + 4},
      {DType::f32, -1e39, -HUGE_VAL},
      {DType::f64, 0.1, 0.1},
      {DType::bf16, 257, 256},
      {DType::bf16, 259, 260},
      {DType::bf16, 257.01, 258},
      {DType::bf16, 0x1.ffp127, HUGE_VAL},
      {DType::f16, 2049, 2048},
      {DType::f16, 2051, 2052},
      {DType::f16, 65519, 65504},
      {DType::f16, 65520, HUGE_VAL},
      {DType::f16, 0x1p-25, 0},
      {DType::f16, 0x1.8p-24, 0x1p-23},
      {DType::s32, 3e9, 2147483647},
      {DType::s32, -3e9, -2147483648.},
      {DType::s8, 2.5, 2},
      {DType::s8, -3.5, -4},
      {DType::s8, 200, 127},
      {DType::s8, -200, -128},
      {DType::u8, -1, 0},
      {DType::u8, 255.5, 255},
  };
  for (const auto& c : cases)
    EXPECT_EQ(nearest(c.value, c.type), c.nearest) << name_of(c.type) << " " << c.value;
}

TEST(DType, EachRowDecodesItsOwnLimits) {
  for (const Format& format : formats) {
    if (format.bits > 16) continue;
    Interval seen{infinity, -infinity};
    double least = infinity;
    for (std::uint32_t bits = 0; bits < 1U << format.bits; ++bits) {
      const double value = format.decode(reinterpret_cast<const std::byte*>(&bits));
      if (!std::isfinite(value)) continue;
      seen = {std::min(seen.low, value), std::max(seen.high, value)};
      if (value > 0) least = std::min(least, value);
      ASSERT_EQ(nearest(value, static_cast<DType>(&format - formats.data())), value) << format.name;
    }
    EXPECT_EQ(seen.low, format.limits.low) << format.name;
    EXPECT_EQ(seen.high, format.limits.high) << format.name;
    EXPECT_EQ(least, std::ldexp(1, format.least_exponent)) << format.name;
  }
}

TEST(DType, StorableIsWhatACorrectKernelMayLeave) {
  const struct {
    DType type;
    Number number;
    double low, high;
  } cases[] = {
      {DType::f32, 3, 3, 3},
      {DType::f32, Number::within(3, 0.5), 2.5, 3.5},
      {DType::bf16, 258, 258, 258},
      {DType::bf16, 257, 256, 258},
      {DType::bf16, -256.25, -258, -256},
      {DType::f16, 0.5, 0.5, 0.5},
      {DType::f16, 2049.5, 2048, 2050},
      {DType::f16, 0x1p-26, 0, 0x1p-24},
      {DType::f16, 65505, 65504, HUGE_VAL},
      {DType::bf16, Number::within(257, 0.01), 256, 258},
      {DType::f16, 70000, HUGE_VAL, HUGE_VAL},
      {DType::s8, 3, 3, 3},
      {DType::s8, 2.25, 2, 3},
      {DType::s8, 1000, 127, 127},
      {DType::u8, -0.5, 0, 0},
      {DType::s32, 0x1p32, 2147483520, 2147483647},
  };
  for (const auto& c : cases) {
    const Interval allowed = storable(c.number, c.type);
    EXPECT_EQ(allowed.low, c.low) << name_of(c.type) << " " << c.number.value;
    EXPECT_EQ(allowed.high, c.high) << name_of(c.type) << " " << c.number.value;
  }
}

}  // namespace
}  // namespace layoutfuzz::reference
