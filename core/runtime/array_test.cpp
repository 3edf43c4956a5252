#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/onednn/release.hpp"
#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

TEST(Layout, PlacesElementsAsItsTagSays) {
  const Layout last = Layout::from_tag("acdb", {2, 3, 4, 5});
  EXPECT_EQ(last.strides, (Shape{60, 1, 15, 3}));
  EXPECT_FALSE(last.is_row_major());

  const Layout blocked = Layout::from_tag("aBc8b", {2, 10, 3});
  EXPECT_EQ(blocked.strides, (Shape{48, 24, 8}));
  EXPECT_EQ(blocked.offset(1, 9), 25);
  EXPECT_EQ(blocked.span(), 96);
  EXPECT_TRUE(blocked.is_padded());

  const Layout nested = Layout::from_tag("AB4b16a4b", {16, 32});
  EXPECT_EQ(nested.block_of(1), 16);
  EXPECT_EQ(nested.offset(0, 3), 12);
  EXPECT_EQ(nested.offset(1, 22), 256 + 64 + 2);
  EXPECT_FALSE(nested.is_padded());
}

TEST(Layout, IgnoresStridesThatAreNeverTaken) {
  const Layout odd{{2, 1, 3}, {3, 99, 1}};
  EXPECT_TRUE(odd.is_row_major());
  EXPECT_TRUE(odd.matches(Layout::from_tag("bac", odd.dims)));
  EXPECT_FALSE(odd.matches(Layout::from_tag("cba", odd.dims)));
  EXPECT_EQ(odd.tagged().value().tag, "abc");
  EXPECT_EQ(odd.tagged("acb").value().tag, "acb");
  EXPECT_EQ((Layout{{2, 3}, {1, 2}}).tagged().value().tag, "ba");
  EXPECT_FALSE((Layout{{2, 3}, {4, 1}}).tagged());
}

TEST(Array, ViewsMeanTheSameInEveryLayout) {
  for (const char* tag : {"", "acb", "cba", "aBc4b", "aBc16b", "ABc8b8a"}) {
    SCOPED_TRACE(tag);
    const Array x = numbered({2, 5, 2}, tag);
    EXPECT_EQ(x.read(), counting(20));
    EXPECT_EQ(x.slice(1, 1, 5, 3).read(), (Values{2, 3, 8, 9, 12, 13, 18, 19}));
    EXPECT_EQ(x.at(1, 4).read(), (Values{8, 9, 18, 19}));
    EXPECT_EQ(x.at(1, 4).permute({1, 0}).read(), (Values{8, 18, 9, 19}));
    EXPECT_EQ(x.reshape({5, 4}).at(0, 2).read(), (Values{8, 9, 10, 11}));
    EXPECT_EQ(x.at(0, 1).at(0, 3).expand({2, 2}).read(), (Values{16, 17, 16, 17}));
    EXPECT_TRUE(x.slice(0, 1, 2).is_contiguous());
    EXPECT_FALSE(x.slice(1, 0, 4).is_contiguous());
  }
}

TEST(Array, AWriteThroughAViewReachesEveryAliasAndNothingElse) {
  for (const char* tag : {"", "ba", "AB16b16a"}) {
    const Array x = numbered({2, 4}, tag), flat = x.reshape({8}), turned = x.permute({1, 0});
    copy(array_of({-1, -2, -3, -4}, {4})).into(x.slice(1, 1, 4, 2));
    EXPECT_EQ(flat.read(), (Values{0, -1, 2, -2, 4, -3, 6, -4})) << tag;
    EXPECT_EQ(turned.at(0, 3).read(), (Values{-2, -4})) << tag;
    EXPECT_TRUE(flat.shares_storage(turned));
    EXPECT_FALSE(x.shares_storage(numbered({2, 4})));
  }
}

TEST(Array, AViewKeepsItsStorageAlive) {
  const Array row = numbered({3, 2}, "AB16b16a").at(0, 2);
  EXPECT_EQ(row.read(), (Values{4, 5}));
}

TEST(Array, RelayoutKeepsValuesAndAliasesUnderDimsOfAnyRank) {
  const Array x = numbered({4, 6}), column = x.at(1, 5);
  column.relayout("aBcd8b", {2, 3, 2, 2});
  EXPECT_EQ(x.storage_layout().tag, "aBcd8b");
  EXPECT_EQ(x.storage_layout().dims, (Shape{2, 3, 2, 2}));
  EXPECT_EQ(x.shape(), (Shape{4, 6}));
  EXPECT_EQ(x.read(), counting(24));
  copy(filled(-1, {6})).into(x.at(0, 1));
  x.relayout("ba");
  EXPECT_EQ(column.read(), (Values{5, -1, 17, 23}));
}

// One index more than a block, so that every blocked axis has a second block, and padding.
Shape dims_for(const std::string& tag) {
  const std::size_t rank = std::min(tag.find_first_of("0123456789"), tag.size());
  const Layout unit = Layout::from_tag(tag, Shape(rank, 1));
  Shape dims;
  for (std::size_t axis = 0; axis < rank; ++axis) dims.push_back(unit.block_of(axis) + 1);
  return dims;
}

TEST(Array, RelayoutGoesToEveryTagThatOneDnnLists) {
  const std::vector<std::string> tags = onednn::listed_tags();
  ASSERT_GT(tags.size(), 500);
  for (const std::string& tag : tags) {
    SCOPED_TRACE(tag);
    const Shape dims = dims_for(tag);
    const Values values = counting(count(dims));
    const Array x = array_of(values, dims);
    x.relayout(tag);
    ASSERT_EQ(x.storage_layout().tag, tag);
    EXPECT_TRUE(x.read() == values);
    // This view is no memory that oneDNN can describe, so the core's own arithmetic finds its elements.
    const Values sample = x.reshape({x.size()}).slice(0, 0, x.size(), 37).read();
    for (std::size_t i = 0; i < sample.size(); ++i) ASSERT_EQ(sample[i], values[37 * i]);

    if (!onednn::can_describe(x.storage_layout())) continue;
    const onednn::Md md = onednn::to_md(onednn::Desc::of(x.dtype(), read_access(x).layout));
    EXPECT_TRUE(md && onednn::release::layout_of(md).value().matches(x.storage_layout()));
  }
}

TEST(Array, ReuseRetypesTheSameBytesAndForgetsTheLayout) {
  const Array x = numbered({2, 8}, "AB16b16a"), row = x.at(0, 1);
  const std::byte* bytes = read_access(x).data;
  const Array y = row.reuse({4, 16}, DType::s8);
  EXPECT_EQ(y.dtype(), DType::s8);
  EXPECT_TRUE(y.storage_layout().is_row_major());
  EXPECT_EQ(read_access(y).data, bytes);
  copy(numbered({64})).into(y);
  EXPECT_EQ(y.at(0, 3).read(), counting(16, 48));
  EXPECT_THROW(x.read(), Error);
  EXPECT_THROW(row.read(), Error);
}

TEST(Array, ReuseCanGrowBackAfterARelayout) {
  const Array small = Array({64}).reuse({2, 2}, DType::u8);
  small.relayout("ba");
  const Array large = small.reuse({32}, DType::f64);
  copy(numbered({32})).into(large);
  EXPECT_EQ(large.read(), counting(32));
}

TEST(Array, HasRankZeroToTwelve) {
  for (std::size_t rank = 0; rank <= max_rank; ++rank) {
    std::string reversed = std::string("abcdefghijkl").substr(0, rank);
    std::reverse(reversed.begin(), reversed.end());
    const Array x = numbered(Shape(rank, 2), reversed);
    const Array y = add(x, filled(1, {})).result();
    EXPECT_EQ(y.rank(), rank);
    EXPECT_EQ(y.read(), counting(Index{1} << rank, 1)) << rank;
  }
}

TEST(Array, MayHaveNoElements) {
  const Array none({2, 0, 3}, DType::f32, "aBc8b"), x = numbered({2, 1, 3});
  none.relayout("cba");
  EXPECT_EQ(none.reshape({0}).read(), Values{});
  EXPECT_EQ(relu(none).result().shape(), none.shape());
  EXPECT_EQ(concat({none, x, none}, 1).result().read(), counting(6));
  EXPECT_EQ(reduce(none, Reduction::sum, {1}).result().read(), Values(6, 0));
  copy(none).into(x.slice(1, 1, 1));
  EXPECT_EQ(x.read(), counting(6));
}

TEST(Array, EveryTypeRoundsToNearestEvenAndIntegersSaturate) {
  const struct {
    DType type;
    std::size_t bytes;
    Values given, stored;
  } cases[] = {
      {DType::f32, 4, {0x1p24 + 1, 0x1p24 + 3, -0.5}, {0x1p24, 0x1p24 + 4, -0.5}},
      {DType::f64, 8, {0.1, 0x1p53 - 1, -1e300}, {0.1, 0x1p53 - 1, -1e300}},
      {DType::bf16, 2, {257, 259, -257.25, 255.75, 0x1p100}, {256, 260, -258, 256, 0x1p100}},
      {DType::f16, 2, {2049, 2051, 65519, -65520, 0x1.8p-24}, {2048, 2052, 65504, -HUGE_VAL, 0x1p-23}},
      {DType::s32, 4, {2.5, -3.5, 16777217, 3e9, -3e9}, {2, -4, 16777217, 0x1p31 - 1, -0x1p31}},
      {DType::s8, 1, {0.5, 1.5, 127.5, -129}, {0, 2, 127, -128}},
      {DType::u8, 1, {-1, 2.5, 254.6, 300}, {0, 2, 255, 255}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(name_of(c.type));
    const Shape shape{1, std::ssize(c.given)};
    EXPECT_EQ(size_of(c.type), c.bytes);
    EXPECT_EQ(array_of(c.given, shape, c.type, "AB16b16a").read(), c.stored);
    EXPECT_EQ(copy(array_of(c.given, shape, DType::f64)).result(c.type).read(), c.stored);
  }
}

TEST(Array, EveryPatternOfASixteenBitFloatSurvivesLoadAndStore) {
  for (const DType type : {DType::bf16, DType::f16}) {
    for (int pattern = 0; pattern < 1 << 16; ++pattern) {
      const auto bits = static_cast<std::uint16_t>(pattern);
      std::uint16_t back = 0;
      const double value = load(type, reinterpret_cast<const std::byte*>(&bits), 0);
      store(type, reinterpret_cast<std::byte*>(&back), 0, value);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(load(type, reinterpret_cast<std::byte*>(&back), 0))
                                    : back == bits)
          << name_of(type) << " " << pattern;
    }
  }
}

}  // namespace
}  // namespace layoutfuzz::core::test
