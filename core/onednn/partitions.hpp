#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// A problem of the Graph API, cut into partitions and compiled. Their memory comes from the core's
/// allocator.
class Partitions {
 public:
  struct Created {
    std::shared_ptr<Partitions> partitions;  ///< null if oneDNN refuses
    std::string refusal;
  };
  static Created create(const Problem& problem);

  virtual ~Partitions() = default;

  /// "graph:fused" for one partition, and else "graph:split". oneDNN does not tell which kernels it took.
  virtual std::string kernel() const = 0;

  /// Runs, and waits. `data` follow the problem's inputs, then its outputs.
  virtual void execute(std::span<void* const> data) = 0;
};

/// Empties oneDNN's caches of compiled partitions and of constants.
void flush_partitions();

}  // namespace layoutfuzz::core::onednn
