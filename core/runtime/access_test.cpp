#include <algorithm>

#include <gtest/gtest.h>

#include <layoutfuzz/core/interop.hpp>
#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

// All that lies in the memory, in physical order.
Values contents(const Memory& memory) {
  Values values;
  for (Index i = 0; i < memory.layout.span(); ++i) values.push_back(load(memory.dtype, memory.data, i));
  return values;
}

// A primitive of the user's own.
void reorder(const Memory& from, const Memory& to) {
  dnnl::memory source = to_dnnl(from), target = to_dnnl(to);
  dnnl::stream stream(dnnl_engine());
  dnnl::reorder(source, target).execute(stream, source, target);
  stream.wait();
}

TEST(ReadAccess, IsTheArrayItselfWhereOneDnnCanDescribeIt) {
  const Array x = numbered({2, 8, 2}, "aBc4b");
  const Memory whole = read_access(x);
  EXPECT_EQ(whole.layout.tag, "aBc4b");
  const Memory image = read_access(x.slice(0, 1, 2));
  EXPECT_EQ(image.data, whole.data + 16 * sizeof(float));
  EXPECT_EQ(contents(image), (Values{16, 18, 20, 22, 17, 19, 21, 23, 24, 26, 28, 30, 25, 27, 29, 31}));

  const Array plain = numbered({2, 3});
  EXPECT_EQ(natural_layout(plain.permute({1, 0})).tag, "ba");
  EXPECT_EQ(read_access(plain.permute({1, 0})).data, read_access(plain).data);
  EXPECT_EQ(read_access(plain.at(1, 1)).layout.strides, Shape{3});
}

TEST(ReadAccess, CopiesAViewThatCutsABlock) {
  const Array x = numbered({1, 8, 2}, "aBc4b");
  const Memory cut = read_access(x.slice(1, 3, 5));
  EXPECT_FALSE(cut.overlaps(read_access(x)));
  EXPECT_EQ(contents(cut), (Values{6, 7, 8, 9}));
}

TEST(ReadAccess, ConvertsToTheLayoutAndTypeAskedForAndLeavesTheArrayAlone) {
  const Array x = numbered({6});
  const Memory memory = read_access(x, Layout::from_tag("aBc4b", {1, 3, 2}), DType::s8);
  EXPECT_EQ(memory.bytes(), 8);
  EXPECT_EQ(contents(memory), (Values{0, 2, 4, 0, 1, 3, 5, 0}));
  EXPECT_TRUE(x.storage_layout().is_row_major());
}

TEST(ReadAccess, OutlivesARelayout) {
  const Array x = numbered({2, 2});
  const Memory memory = read_access(x);
  x.relayout("ba");
  EXPECT_EQ(contents(memory), counting(4));
}

TEST(WriteAccess, CommitsAUsersPrimitiveUnderEachRequest) {
  const struct {
    Request request;
    Values after;
  } cases[] = {{Request::write, {0, 10, 20, 3, 4, 30, 40, 7}},
               {Request::add, {0, 11, 22, 3, 4, 35, 46, 7}},
               {Request::null, counting(8)}};
  for (const char* tag : {"", "cba", "aBc8b"}) {
    for (const auto& c : cases) {
      const Array x = numbered({2, 4, 1}, tag), y = array_of({10, 20, 30, 40}, {2, 2, 1}, DType::s8, "aBc4b");
      WriteAccess access(x.slice(1, 1, 3), c.request);
      reorder(read_access(y), access.memory());
      access.commit();
      EXPECT_EQ(x.read(), c.after) << tag;
    }
  }
}

TEST(WriteAccess, IsDirectUnlessItMustBeApart) {
  const Array x = numbered({1, 3, 2}, "aBc4b");
  EXPECT_TRUE(WriteAccess(x).memory().is(read_access(x)));

  WriteAccess apart(x, x.storage_layout(), x.dtype(), {.preload = true, .apart = true});
  EXPECT_EQ(contents(apart.memory()), (Values{0, 2, 4, 0, 1, 3, 5, 0}));
  store(DType::f32, apart.memory().data, 1, -1);
  EXPECT_EQ(x.read(), counting(6));
  apart.commit();
  EXPECT_EQ(x.read(), (Values{0, 1, -1, 3, 4, 5}));
}

TEST(Interop, DescribesMemoryWithoutCopyingIt) {
  const Memory memory = read_access(numbered({2, 3, 1, 1}, "aBcd8b"));
  using Native = dnnl::memory;
  EXPECT_EQ(to_dnnl(memory).get_data_handle(), memory.data);
  EXPECT_TRUE(to_dnnl(memory).get_desc() ==
              Native::desc({2, 3, 1, 1}, Native::data_type::f32, Native::format_tag::nChw8c));
  EXPECT_EQ(to_dnnl(read_access(numbered({}))).get_desc().get_size(), sizeof(float));
  EXPECT_THROW(to_dnnl(read_access(Array({2}, DType::f64))), Error);
  EXPECT_THROW(to_dnnl(Memory::allocate(Layout::from_tag("aB7b", {2, 2}), DType::f32)), Error);
}

TEST(Allocator, GivesEveryBufferAndGetsItBack) {
  std::vector<std::weak_ptr<std::byte>> given;
  std::vector<std::size_t> sizes;
  Allocator earlier;
  earlier = set_allocator([&](std::size_t bytes, std::size_t alignment) {
    Buffer buffer = earlier(bytes, alignment);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.get()) % alignment, 0);
    std::fill_n(buffer.get(), bytes, std::byte{0xFF});
    given.push_back(buffer);
    sizes.push_back(bytes);
    return buffer;
  });
  {
    const Array x = numbered({1, 3, 2}, "aBc4b");
    EXPECT_EQ(sizes, std::vector<std::size_t>{32});
    EXPECT_EQ(contents(read_access(x)), (Values{0, 2, 4, 0, 1, 3, 5, 0}));
    const Array y = flip(x, 2).result();
    EXPECT_EQ(y.read(), (Values{1, 0, 3, 2, 5, 4}));
    EXPECT_GT(given.size(), 1);
  }
  set_allocator(earlier);
  for (const auto& buffer : given) EXPECT_TRUE(buffer.expired());
}

}  // namespace
}  // namespace layoutfuzz::core::test
