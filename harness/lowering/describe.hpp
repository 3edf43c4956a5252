#pragma once

#include "core/problem/contract.hpp"
#include "harness/lowering/types.hpp"

namespace layoutfuzz::lowering {

/// Thrown where oneDNN cannot be given a step as it stands, or its docs forbid that.
struct Unrunnable {
  std::string reason;
};

/// What lowering must know beside a step.
struct Situation {
  std::function<const core::Layout&(const ArrayInfo&)> layout_of;  ///< of an array's storage
  std::span<const Step* const> makers;  ///< the step that made each view, by its id
  dnn::Placer placer;
  std::function<std::vector<double>(const ArrayInfo&)> values_of;  ///< in row-major order

  /// Throws `Unrunnable` where the placer gives nothing.
  dnn::Place place(const dnn::Desc& desc) const;
};

/// An array as a bare primitive gets it.
struct Described {
  dnn::Desc desc;
  const ArrayInfo* array = nullptr;   ///< null for storage that the step has yet to make
  Index offset = 0;                   ///< the elements by which its handle is moved from the storage's start
  std::vector<double> contents = {};  ///< of new storage that the step only reads
  dnn::Rows rows = {};                ///< where `desc` has them further apart than the storage does
};

/// Describes `array` under `dims` by repeating its views on the descriptor of its storage. Throws
/// `Unrunnable`.
Described describe(const ArrayInfo& array, const Shape& dims, const Situation& situation);

/// The same elements as a moved pointer and strides, without blocks. Throws `Unrunnable`.
Described by_strides(Described x, const Situation& situation);

/// The same for new storage in that layout.
Described describe(DType dtype, const core::Layout& layout, const Shape& dims);

}  // namespace layoutfuzz::lowering
