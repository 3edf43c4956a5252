#pragma once

#include <layoutfuzz/core/allocator.hpp>

namespace layoutfuzz::subjects {

/// While it lives, the linked oneDNN gets guarded buffers, and its kernels are named and checked against the
/// cap.
class Hooks {
 public:
  /// With `aligned`, buffers get the alignment that is asked for. Without, they end at their guard.
  explicit Hooks(bool aligned);
  Hooks(const Hooks&) = delete;
  ~Hooks();

 private:
  core::Allocator earlier_allocator_;
};

}  // namespace layoutfuzz::subjects
