#include "core/runtime/walk.hpp"

#include <gtest/gtest.h>

namespace layoutfuzz::core {
namespace {

Index offset_at(const Layout& layout, Index position) {
  Index offset = 0;
  for (std::size_t axis = layout.dims.size(); axis-- > 0;) {
    offset += layout.offset(axis, position % layout.dims[axis]);
    position /= layout.dims[axis];
  }
  return offset;
}

std::vector<Layout> layouts() {
  std::vector<Layout> all{Layout::row_major({}), {{3, 4, 2}, {0, 0, 1}}, {{2, 3, 2}, {24, 4, 2}}};
  for (const Shape& dims : {Shape{2, 5, 3, 4}, {3, 9, 1, 1}, {1, 1, 2, 6}, {1, 1, 1, 1}}) {
    for (const char* tag : {"abcd", "acdb", "dcba", "aBcd4b", "ABcd2b2a2b", "abcD4d", "Acdb2a"})
      all.push_back(Layout::from_tag(tag, dims));
  }
  return all;
}

TEST(Walk, GivesEveryOffsetInRowMajorOrder) {
  for (const Layout& layout : layouts()) {
    Walk walk(layout);
    for (Index i = 0; i < count(layout.dims); ++i)
      ASSERT_EQ(walk.next(), offset_at(layout, i)) << layout.tag << ' ' << to_string(layout.dims);
  }
}

TEST(Walk, TakesRowMajorElementsInOneRun) {
  EXPECT_EQ(Walk(Layout::row_major({2, 1, 3, 4})).next_run().length, 24);
}

TEST(Walk, ARunOfOffsetsEndsBeforeTheyStopBeingEven) {
  for (const Layout& layout : layouts()) {
    const Layout simple = merged(layout);
    const Index size = count(layout.dims);
    for (Index first = 0; first < size; ++first) {
      for (const Index step : {0, 1, 2, 3, 4, 12, 24, 60}) {
        const auto run = offsets_at(simple, {first, step, step == 0 ? 3 : (size - first - 1) / step + 1});
        ASSERT_GT(run.length, 0);
        for (Index i = 0; i < run.length; ++i) {
          ASSERT_EQ(run.offset + i * run.stride, offset_at(layout, first + i * step))
              << layout.tag << ' ' << to_string(layout.dims) << " from " << first << " by " << step;
        }
      }
    }
  }
}

}  // namespace
}  // namespace layoutfuzz::core
