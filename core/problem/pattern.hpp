// What a problem of the Graph API consists of, as plain data: for running it, and for printing it.
#pragma once

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

struct Pattern {
  /// A logical tensor. Its id is its place in the list.
  struct Tensor {
    std::string_view type;  ///< oneDNN's name
    Shape dims;
    Shape strides;
    int operand = -1;                ///< its number among the problem's inputs and its output, if it is one
    std::optional<double> constant;  ///< its one element, if it is an input of the pattern's own
  };

  struct Node {
    std::string_view kind;  ///< as the C++ API spells it
    std::vector<std::size_t> inputs;
    std::size_t output = 0;
    std::optional<Index> axis;
    bool transpose_b = false;
  };

  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  ///< in an order in which they can run
};

/// The pattern that oneDNN's docs give for the kind. Every operand must have strides, and nothing else.
Pattern pattern_of(const Problem& problem);

}  // namespace layoutfuzz::core::onednn
