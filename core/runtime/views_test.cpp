// Windows, and views as another type.
#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

TEST(Windows, NameTheSameElementsInEveryLayout) {
  for (const char* tag : {"abc", "cba", "aBc8b"}) {
    const Array x = numbered({1, 5, 2}, tag);
    EXPECT_EQ(x.unfold(1, 3, 2).shape(), (Shape{1, 2, 2, 3})) << tag;
    EXPECT_EQ(x.unfold(1, 3, 2).read(), (Values{0, 2, 4, 1, 3, 5, 4, 6, 8, 5, 7, 9})) << tag;
    EXPECT_EQ(x.slice(1, 1, 5).as_strided({2, 3}, {1, 2}, 1).read(), (Values{3, 5, 7, 4, 6, 8})) << tag;

    const Array gapped = x.as_strided({2, 2}, {5, 2}, 1);
    fill(gapped, -1).into(gapped, Request::inplace);
    EXPECT_EQ(x.read(), (Values{0, -1, 2, -1, 4, 5, -1, 7, -1, 9})) << tag;
  }
}

TEST(Bitcast, ReadsAndWritesTheBitsOfItsStorage) {
  for (const char* tag : {"abc", "aBc8b"}) {
    const Array x = array_of({1, -2}, {1, 2, 1}, DType::f32, tag), bits = x.bitcast(DType::s32);
    EXPECT_EQ(bits.read(), (Values{0x3F800000, -0x40000000})) << tag;
    add(bits, array_of({0x800000}, {}, DType::s32)).into(bits);
    EXPECT_EQ(x.read(), (Values{2, -4})) << tag;
  }
}

TEST(Bitcast, LeavesNoNegativeZeroInThePaddingOfIntegers) {
  const Array x = array_of({0, 0, 0}, {1, 3, 1}, DType::s32, "aBc8b"), floats = x.bitcast(DType::f32);
  binary(Binary::mul, filled(1, {1, 3, 1}, "aBc8b"), filled(-1, {})).into(floats);
  const Memory memory = read_access(x);
  ASSERT_TRUE(memory.layout.is_padded());
  for (Index i = 3; i < 8; ++i) EXPECT_EQ(load(DType::s32, memory.data, i), 0) << i;
}

// So many that oneDNN's reorder would move them. As floats they are NaNs, subnormal numbers and -0.
TEST(Bitcast, SeesNoChangeWhenItsStorageIsRelaid) {
  for (const double odd : {-1.0, -0x7FFFFFp0, 5.0, -0x1p31}) {
    const Array x({2, 16, 16, 16}), bits = x.bitcast(DType::s32);
    copy(array_of(Values(x.size(), odd), x.shape(), DType::s32)).into(bits);
    for (const char* tag : {"acdb", "aBcd8b", "ABcd16b16a", "abcd"}) {
      x.relayout(tag);
      EXPECT_EQ(bits.read(), Values(x.size(), odd)) << odd << " in " << tag;
    }
  }
  const Array halves({2, 16, 16, 16}, DType::bf16), tiny = halves.bitcast(DType::f16);
  fill(tiny, 0x1p-24F).into(tiny);
  halves.relayout("acdb");
  EXPECT_EQ(tiny.read(), Values(halves.size(), 0x1p-24));
}

TEST(Bitcast, SharesNoPackedWeightsWithItsParent) {
  const Array x = filled(1, {1, 16, 4, 4}), w = array_of(Values(256, -2), {16, 16, 1, 1}, DType::s8);
  EXPECT_EQ(conv(x, w).result().read(), Values(256, 16 * -2));
  EXPECT_EQ(conv(x, w.bitcast(DType::u8)).result().read(), Values(256, 16 * 254));
}

TEST(AdaptivePool, TakesOnednnsPoolingWhereTheWindowsHaveOneSize) {
  const Array x = numbered({1, 1, 6});
  const Launches launches;
  EXPECT_EQ(adaptive_pool(x, {1, 1, 3}, Pooling::max).result().read(), (Values{1, 3, 5}));
  EXPECT_EQ(adaptive_pool(x, {1, 1, 4}, Pooling::max).result().read(), (Values{1, 2, 4, 5}));
  ASSERT_EQ(launches.kernels.size(), 2);
  EXPECT_NE(launches.kernels[0], "plain");
  EXPECT_EQ(launches.kernels[1], "plain");
}

}  // namespace
}  // namespace layoutfuzz::core::test
