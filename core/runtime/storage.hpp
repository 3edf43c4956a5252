#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <layoutfuzz/core/array.hpp>
#include <layoutfuzz/core/memory.hpp>

namespace layoutfuzz::core {

namespace onednn {
struct MemoryForm;
}

/// One view of a storage, in the form in which one kernel wants its weights.
struct PackedWeights {
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;
  Index offset = 0;
  std::shared_ptr<const onednn::MemoryForm> desc;
  Buffer buffer;
};

/// Elements in one logical, row-major order, and the physical layout that they have now.
struct Storage {
  Memory memory;
  std::size_t capacity = 0;        ///< the bytes of its elements as first made
  std::size_t allocated = 0;       ///< the bytes of `memory.owner`
  int generation = 0;              ///< how often it was reused; handles of an earlier generation have ended
  DType first_dtype = DType::f32;  ///< as first made

  std::uint64_t version = 0;        ///< how often it was written
  std::optional<std::size_t> slot;  ///< its place in a graph's plan, if it is a stand-in without elements

  std::mutex packed_mutex;  ///< threads may share weights that none of them writes
  std::vector<PackedWeights> packed;
  std::vector<double> extremes;  ///< of int8 weights, if they were looked for since the last write

  explicit Storage(Memory first);

  /// Takes other memory, which holds the same elements.
  void adopt(Memory other);

  /// Must precede every write to the elements.
  void will_change();
};

/// What an `Array` is a handle to.
struct View {
  std::shared_ptr<Storage> storage;
  int generation = 0;
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;
  Index offset = 0;
  bool read_only = false;
};

/// For access to the elements of `x`. Throws if it is a stand-in.
Storage& storage_of(const Array& x);

/// Throws if `x` is read-only.
void check_writable(const Array& x);

/// The layout that `relayout` gives the storage of `x`. Throws if it does not fit.
Layout layout_for_storage(const Array& x, std::string_view tag, const Shape& dims);

/// The array of all of `memory`, under `shape`.
Array array_over(Memory memory, const Shape& shape);

/// Whether `x` is all of its storage, in order.
bool is_whole(const Array& x);

/// Whether `x` sees its storage's elements as another type.
bool is_bitcast(const Array& x);

/// `x` under another shape of equal count, if strides can say that.
std::optional<Array> reshaped(const Array& x, const Shape& shape);

}  // namespace layoutfuzz::core
