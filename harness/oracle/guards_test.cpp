#include <cmath>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/raw.hpp>

namespace layoutfuzz {
namespace {

std::byte touch(const std::byte* address) { return *static_cast<const volatile std::byte*>(address); }

TEST(GuardsDeathTest, EvenAReadPastTheGuardedEndFaults) {
  for (const std::size_t size : {std::size_t{10}, std::size_t{3} << 20}) {
    set_guard(Guard::start);
    const auto first = guarded_buffer(size);
    EXPECT_DEATH(touch(first.get() - 1), "");
    EXPECT_EQ(describe_fault(first.get() - 8, nullptr).data(),
              "touches at least 8 bytes before the start of a buffer of " + std::to_string(size) + " bytes");
    set_guard(Guard::end);
    const auto last = guarded_buffer(size);
    EXPECT_DEATH(touch(last.get() + size), "");
    name_buffer(last.get() + 3, "weights", "scales");
    EXPECT_EQ(describe_fault(last.get() + size, nullptr).data(),
              "touches at least 1 byte past the end of the weights scales buffer of " + std::to_string(size) +
                  " bytes");
    take_overrun();
    EXPECT_STREQ(describe_fault(&size, nullptr).data(), "");
  }
}

TEST(Guards, AnOverrunIsToldOnceEvenAfterTheBufferIsGone) {
  set_guard(Guard::start);
  std::fill_n(guarded_buffer(10).get(), 10, std::byte{});
  EXPECT_EQ(take_overrun(), std::nullopt);
  std::fill_n(guarded_buffer(10).get(), 11, std::byte{});
  EXPECT_EQ(take_overrun(), "writes 1 byte past the end of a buffer of 10 bytes");
  EXPECT_EQ(take_overrun(), std::nullopt);
}

TEST(Guards, TheSlackOfAnAlignedBufferIsCanary) {
  set_guard(Guard::end);
  const auto buffer = guarded_buffer(10, 64);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.get()) % 64, 0);
  buffer.get()[63] = {};
  EXPECT_EQ(take_overrun(), "writes at least 54 bytes past the end of a buffer of 10 bytes");
}

TEST(Guards, ASlotIsUsedAgainAndIsNaNAgainInEveryFloatType) {
  const std::byte* earlier = nullptr;
  for (const DType type : {DType::f32, DType::f64, DType::bf16, DType::f16}) {
    const auto buffer = guarded_buffer(8000);
    EXPECT_TRUE(earlier == nullptr || earlier == buffer.get());
    earlier = buffer.get();
    const Index size = 8000 / static_cast<Index>(reference::size_of(type));
    for (const double value : contents_of({buffer.get(), type, {size}, {1}}).values)
      ASSERT_TRUE(std::isnan(value)) << name_of(type);
    std::fill_n(buffer.get(), 8000, std::byte{});
  }
}

TEST(Raw, SeparatesElementsFromPadding) {
  const std::int8_t bytes[] = {1, 3, 5, 0, 2, 4, -6, 9};
  const Raw raw{reinterpret_cast<const std::byte*>(bytes), DType::s8, {3, 2}, {8, 4}, {{0, 4}}};
  EXPECT_EQ(tag_of(raw), "Ab4a");
  EXPECT_EQ(bytes_of(raw).size(), 8);
  const Contents contents = contents_of(raw);
  EXPECT_EQ(contents.values, (std::vector<double>{1, 2, 3, 4, 5, -6}));
  EXPECT_EQ(contents.padded_dims, (Shape{4, 2}));
  EXPECT_EQ(contents.dirty_padding, (std::vector<std::pair<Index, double>>{{7, 9}}));
}

}  // namespace
}  // namespace layoutfuzz
