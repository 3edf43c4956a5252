#pragma once

#include <optional>

#include "core/operators/backward.hpp"

namespace layoutfuzz::core {

/// A normalization, as its derivative needs to know it.
struct Norm {
  enum Sort { batch, layer, rms, group };

  Sort sort;
  Index groups;
  float epsilon;
  std::optional<std::size_t> scale, shift, mean, variance;  ///< their places among the inputs

  void operator()(Backward& b) const;
};

}  // namespace layoutfuzz::core
