#pragma once

#include "harness/executor/executor.hpp"

namespace layoutfuzz::executor {

/// The memory of one run. An operand with `Rows` gets a copy that may span terabytes, of which only the pages
/// of its rows take memory. Between them it reads as zeros and cannot be written, and an offset that turns
/// negative in 32 bits meets a guard. While this lives, those operands' buffers are out of date.
class SparseOperands {
 public:
  /// Throws `std::bad_alloc`.
  SparseOperands(std::span<const std::span<std::byte>> buffers, std::span<const Handle> handles);
  SparseOperands(const SparseOperands&) = delete;
  ~SparseOperands();

  std::vector<void*> data;  ///< for each handle

 private:
  struct Copy {
    std::byte* near;
    std::shared_ptr<std::byte> far;
    Rows rows;
  };
  std::vector<Copy> copies_;
};

/// Why a primitive, which allocates so much in each run, cannot have its operands' huge gaps. Else null.
const char* lack_for_gaps(const Problem& problem, const std::optional<Desc>& unpacked,
                          std::size_t temporary_bytes);

}  // namespace layoutfuzz::executor
