#pragma once

#include <layoutfuzz/core/allocator.hpp>
#include <layoutfuzz/core/dtype.hpp>
#include <layoutfuzz/core/layout.hpp>

namespace layoutfuzz::core {

/// Elements in a buffer, in a form that oneDNN can be told about.
struct Memory {
  std::byte* data = nullptr;
  DType dtype = DType::f32;
  Layout layout;
  Buffer owner;  ///< keeps `data` alive

  /// New memory. Its padding is zero and its elements are undefined.
  static Memory allocate(Layout layout, DType dtype);

  std::size_t bytes() const { return bytes_for(dtype, layout.span()); }
  bool overlaps(const Memory& other) const {
    return data < other.data + other.bytes() && other.data < data + bytes();
  }
  bool is(const Memory& other) const {
    return data == other.data && dtype == other.dtype && layout.matches(other.layout);
  }
};

}  // namespace layoutfuzz::core
