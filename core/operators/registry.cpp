#include "core/operators/registry.hpp"

namespace layoutfuzz::core {

const Registry& registry() {
  static const Registry table = [] {
    Registry rows;
    for (const auto add : {add_binary, add_convolution, add_eltwise, add_indexing, add_matmul, add_movement,
                           add_normalization, add_pooling, add_recurrent, add_reduction, add_transformer})
      add(rows);
    return rows;
  }();
  return table;
}

}  // namespace layoutfuzz::core
