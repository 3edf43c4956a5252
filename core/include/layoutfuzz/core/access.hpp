#pragma once

#include <optional>

#include <layoutfuzz/core/array.hpp>
#include <layoutfuzz/core/memory.hpp>

namespace layoutfuzz::core {

/// What becomes of an output's old contents.
enum class Request {
  write,    ///< they are replaced
  inplace,  ///< the same, and the output covers exactly the elements of one input, in the same order
  add,      ///< the result is added to them, and the total is rounded once
  null,     ///< they stay
};

/// The layout in which oneDNN can take `x` without a copy, or row-major if there is none.
Layout natural_layout(const Array& x);

/// The one input path: `x` as memory of that layout and type, for reading only. It is `x` itself where
/// that fits, and otherwise a copy. The layout's dims may be any of `x`'s count.
Memory read_access(const Array& x, const Layout& layout, DType dtype);
inline Memory read_access(const Array& x) { return read_access(x, natural_layout(x), x.dtype()); }

/// The bytes alone of what `read_access` gives.
Buffer read_bytes(const Array& x, const Layout& layout, DType dtype);

/// The one output path: somewhere to write a result, which `commit()` then brings into an array.
class WriteAccess {
 public:
  struct Options {
    Request request = Request::write;
    bool preload = false;  ///< the memory starts with the array's contents
    bool apart = false;    ///< the memory is never the array's own, as when an input overlaps that
  };

  /// Memory of that layout and type. It is `out` itself only where that fits and the request replaces.
  WriteAccess(Array out, const Layout& layout, DType dtype, Options options);
  explicit WriteAccess(const Array& out, Request request = Request::write)
      : WriteAccess(out, natural_layout(out), out.dtype(), {request}) {}

  /// Whoever writes here keeps the padding zero.
  const Memory& memory() const;

  /// Applies the request. Call it once, after writing every element.
  void commit();

 private:
  Array out_;
  Request request_;
  std::optional<Memory> memory_;  // none if it is the whole storage's
  bool direct_ = false;
};

}  // namespace layoutfuzz::core
