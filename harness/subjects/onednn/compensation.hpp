// The sums that follow packed int8 weights, for a descriptor that has them.
#pragma once

#include "harness/subjects/onednn/storage.hpp"

namespace layoutfuzz::subjects {

/// Makes room for them, and writes them if the storage `is_read`.
void add_compensation(Storage& storage, const lowering::dnn::Desc& desc, bool is_read);

/// Throws `SubjectFailure` unless they are those of the storage's elements.
void check_compensation(const Storage& storage, const lowering::dnn::Desc& desc);

}  // namespace layoutfuzz::subjects
