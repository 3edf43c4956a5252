#pragma once

#include <array>

#include <layoutfuzz/harness/subject.hpp>

#include "core/problem/problem.hpp"

namespace layoutfuzz::lowering {

namespace dnn = core::onednn;

/// The core's type of the same name, and the language's.
core::DType core_type(DType type);
DType language_type(core::DType type);

/// The same for the role of an attribute. The language has none for `reductions`.
dnn::Attribute::Role problem_role(Attribute::Role role);
Attribute::Role language_role(dnn::Attribute::Role role);

Raw raw_of(const std::byte* data, core::DType dtype, const core::Layout& layout);

}  // namespace layoutfuzz::lowering
