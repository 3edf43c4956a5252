#include "harness/executor/recycling/recycling.hpp"

#include <algorithm>
#include <span>

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace layoutfuzz::executor {
namespace {

constexpr std::size_t bytes = 256 << 10;
constexpr int writable = PROT_READ | PROT_WRITE;

// Each `Site` is another place that calls `mmap`.
template <int Site>
std::span<char> mapped() {
  return {static_cast<char*>(mmap(nullptr, bytes, writable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), bytes};
}

bool is_mapped(std::span<char> buffer) { return msync(buffer.data(), bytes, MS_ASYNC) == 0; }

TEST(Recycling, GivesABufferOfCodeWipedToTheSameCallSiteAlone) {
  const std::span<char> first = mapped<0>();
  std::ranges::fill(first.first(9000), 'x');
  EXPECT_TRUE(is_protected_already(first.data(), bytes, writable | PROT_EXEC));
  EXPECT_TRUE(is_protected_already(first.data(), bytes, writable));
  ASSERT_EQ(munmap(first.data(), bytes), 0);
  EXPECT_TRUE(is_mapped(first));
  EXPECT_NE(mapped<1>().data(), first.data());
  ASSERT_EQ(mapped<0>().data(), first.data());
  EXPECT_EQ(std::ranges::count(first, 'x'), 0);
  EXPECT_NE(mapped<0>().data(), first.data());
}

TEST(Recycling, UnmapsWhatHeldNoCodeOrWasProtectedOtherwise) {
  const std::span<char> data = mapped<2>(), sealed = mapped<2>();
  EXPECT_FALSE(is_protected_already(data.data(), bytes, writable));
  EXPECT_TRUE(is_protected_already(sealed.data(), bytes, writable | PROT_EXEC));
  EXPECT_FALSE(is_protected_already(sealed.data(), bytes, PROT_READ | PROT_EXEC));
  for (const std::span<char> buffer : {data, sealed}) {
    ASSERT_EQ(munmap(buffer.data(), bytes), 0);
    EXPECT_FALSE(is_mapped(buffer));
  }
}

}  // namespace
}  // namespace layoutfuzz::executor
