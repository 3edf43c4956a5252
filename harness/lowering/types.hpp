#pragma once

#include <array>

#include <layoutfuzz/harness/subject.hpp>

#include "core/problem/problem.hpp"

namespace layoutfuzz::lowering {

namespace dnn = core::onednn;

/// The core's type of the same name, and the language's.
core::DType core_type(DType type);
DType language_type(core::DType type);

Raw raw_of(const std::byte* data, core::DType dtype, const core::Layout& layout);

}  // namespace layoutfuzz::lowering
