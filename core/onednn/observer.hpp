#pragma once

#include <functional>
#include <span>
#include <string_view>

namespace layoutfuzz::core {

namespace onednn {
class Primitive;
}

/// A kernel that is about to run.
struct Launch {
  std::string_view kernel;  ///< oneDNN's name for its implementation, or "plain" for fallback
  bool staging = false;     ///< it only works on an operand, on the way to or from the operator's own kernel
  bool non_plain = false;   ///< one of its operands is not row-major
  const onednn::Primitive* primitive = nullptr;  ///< null for fallback
  std::span<void* const> data;                   ///< of its inputs, then of its outputs
  /// Why fallback is needed: the name of the first workaround or limit that turned a kernel down, or a
  /// phrase.
  std::string_view reason;
};

/// Is told of each kernel that this thread runs, if it is set.
inline thread_local std::function<void(const Launch&)> observer;

/// Is told when any thread enters oneDNN to create, run or destroy a primitive, and when it leaves, if it is
/// set.
inline void (*onednn_observer)(bool entering) = nullptr;

}  // namespace layoutfuzz::core
