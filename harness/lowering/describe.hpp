#pragma once

#include <span>

#include <layoutfuzz/harness/checker.hpp>

#include "core/onednn/desc.hpp"

namespace layoutfuzz::subjects {

/// Thrown where oneDNN cannot be given a step as it stands, or its docs forbid that.
struct Unrunnable {
  std::string reason;
};

/// An array as a bare primitive gets it.
struct Described {
  core::onednn::Desc desc;
  std::byte* data = nullptr;  ///< the handle of its memory object

  /// What the descriptor comes to, and where its first element lies.
  core::Memory place() const;
};

/// Describes `array` under `dims` by repeating its views on the descriptor of its storage, `memory`.
/// `makers` has the step that made each array, by its id. Throws `Unrunnable`.
Described describe(const ArrayInfo& array, const core::Memory& memory, std::span<const Step* const> makers,
                   const Shape& dims);

}  // namespace layoutfuzz::subjects
