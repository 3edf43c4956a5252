#include <utility>

#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

// Records the sizes of the buffers that the core asks for while it lives.
class Allocations {
 public:
  Allocations()
      : earlier_(set_allocator([this](std::size_t bytes, std::size_t alignment) {
          sizes.push_back(bytes);
          return earlier_(bytes, alignment);
        })) {}
  Allocations(const Allocations&) = delete;
  ~Allocations() { set_allocator(std::move(earlier_)); }

  std::vector<std::size_t> sizes;

 private:
  Allocator earlier_;
};

using Sizes = std::vector<std::size_t>;

TEST(Cost, AnAddAllocatesNoBufferButItsResult) {
  for (const char* layout : {"", "acb", "aBc8b"}) {
    const Array a = filled(1, {2, 8, 4}, layout), b = filled(2, {2, 8, 4}, layout);
    const Array out = filled(0, {2, 8, 4}, layout);
    const Allocations allocations;
    for (int repeat = 0; repeat < 2; ++repeat) {
      add(a, b).into(out);
      add(a, b).into(a, Request::inplace);
    }
    EXPECT_EQ(allocations.sizes, Sizes{}) << layout;
    EXPECT_EQ(add(a, out).result().read(), Values(64, 10)) << layout;
    EXPECT_EQ(allocations.sizes, Sizes{64 * sizeof(float)}) << layout;
  }
}

TEST(Cost, ABatchRowOfABlockedArrayIsUsedWhereItLies) {
  const Array batch = filled(-1, {64, 16, 3, 3}, "aBcd8b");
  const Allocations allocations;
  eltwise({Unary::abs}, batch.slice(0, 37, 38)).into(batch.slice(0, 5, 6));
  EXPECT_EQ(allocations.sizes, Sizes{});
  EXPECT_EQ(batch.at(0, 5).read(), Values(144, 1));
  EXPECT_EQ(batch.at(0, 6).read(), Values(144, -1));
}

TEST(Cost, AViewThatCutsABlockIsCopiedWithoutItsParent) {
  const Array batch = numbered({64, 16}, "aB8b"), out({1, 3});
  const Allocations allocations;
  relu(batch.slice(0, 2, 3).slice(1, 7, 10)).into(out);
  EXPECT_EQ(out.read(), (Values{39, 40, 41}));
  for (const std::size_t bytes : allocations.sizes) EXPECT_LE(bytes, 8 * sizeof(float));
}

// The choice of a primitive is remembered, and must not outlast what it was made for.
TEST(Cost, AnArrayIsStillUsedWhereItLiesAfterARelayout) {
  const Array x = filled(-1, {2, 8, 4});
  EXPECT_EQ(relu(x).result().storage_layout().tag, "abc");
  x.relayout("aBc8b");
  EXPECT_EQ(relu(x).result().storage_layout().tag, "aBc8b");
}

}  // namespace
}  // namespace layoutfuzz::core::test
