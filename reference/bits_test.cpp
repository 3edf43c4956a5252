#include <cmath>

#include <gtest/gtest.h>

#include <layoutfuzz/reference/dtype.hpp>

namespace layoutfuzz::reference {
namespace {

TEST(Recast, ReadsTheSameBitsAsAnotherType) {
  using enum DType;
  EXPECT_EQ(recast(1, f32, s32), 0x3F800000);
  EXPECT_EQ(recast(-0.0, f32, s32), -0x1p31);
  EXPECT_EQ(recast(-infinity, f32, s32), -0x800000);
  EXPECT_EQ(recast(3, s32, f32), 0x3p-149);
  EXPECT_EQ(recast(1, bf16, f16), 1.875);
  EXPECT_EQ(recast(-2, s8, u8), 254);
  EXPECT_EQ(recast(448, f8_e4m3, u8), 0x7E);
  EXPECT_EQ(recast(4, e8m0, s8), -127);
  EXPECT_EQ(recast(-6, f4_e2m1, s4), -1);
}

TEST(Recast, FindsItsWayBackThroughEveryPatternOfBits) {
  for (std::size_t type = 0; type < formats.size(); ++type) {
    const std::size_t bits = formats[type].bits;
    if (bits != 4 && bits != 8) continue;
    const DType other = static_cast<DType>(type), whole = bits == 4 ? DType::u4 : DType::u8;
    for (int i = 0; i < 1 << bits; ++i)
      EXPECT_EQ(recast(recast(i, whole, other), other, whole), i) << name_of(other);
  }
  for (const double value : {-1.0, -12.0, 0x1p31 - 1, 0x7F800001p0, -0x1p31, 1.0})
    EXPECT_EQ(recast(recast(value, DType::s32, DType::f32), DType::f32, DType::s32), value);
}

TEST(Recast, KnowsNoBitsOfANaNThatWasComputed) {
  const double unknown = recast(NAN, DType::bf16, DType::f16);
  EXPECT_TRUE(is_unknown(unknown));
  EXPECT_TRUE(is_unknown(recast(unknown, DType::f16, DType::bf16)));
  EXPECT_FALSE(is_unknown(NAN));
  EXPECT_TRUE(std::isnan(recast(-1, DType::s32, DType::f32)));
  EXPECT_FALSE(is_unknown(recast(-1, DType::s32, DType::f32)));
}

}  // namespace
}  // namespace layoutfuzz::reference
