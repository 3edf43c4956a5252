// Changes to a recorded call, in the user's terms. The language need not be able to state the result.
#pragma once

#include <functional>

#include "audit/record/aten.hpp"

namespace layoutfuzz::record {

struct Edit {
  std::string change;
  AtenCall call;
};

/// A size of its data that may differ from one call to the next.
struct Size {
  std::string name;  ///< a format for a new value, which follows "with"
  Index value = 1;
  bool is_first = false;  ///< the axis, which is mostly the batch
  std::function<AtenCall(Index)> set;
};

/// The axes of its first operand, each with those of the other operands that have to follow it. They refer to
/// `call`.
std::vector<Size> sizes_of(const AtenCall& call);

/// The same call with one size smaller, the boldest first.
std::vector<AtenCall> smaller_calls(const AtenCall& call);

/// The call with its images' channels last, or no longer last. Its change follows "with".
std::optional<Edit> with_other_memory_format(const AtenCall& call);

/// What a user could do to its tensors without changing the result, the least first. Each is an imperative.
std::vector<Edit> other_tensors(const AtenCall& call);

}  // namespace layoutfuzz::record
