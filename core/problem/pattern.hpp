// What a problem of the Graph API consists of, as plain data: for running it, and for printing it.
#pragma once

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

struct Pattern {
  /// A logical tensor. Its id is its place in the list.
  struct Tensor {
    std::string type;  ///< oneDNN's name
    Shape dims;
    Shape strides = {};                   ///< none leave the layout to oneDNN, which may make it opaque
    int operand = -1;                     ///< its number among the problem's inputs and outputs, if it is one
    std::optional<double> constant = {};  ///< its one element, if it is an input of the pattern's own
    bool is_fixed = false;                ///< oneDNN may keep what it computes from this input
    int overwrites = -1;                  ///< the input in whose memory this output lies, if any
  };

  /// An attribute of an operation.
  struct Setting {
    using Value = std::variant<Index, float, Shape, std::vector<float>, bool, std::string>;
    std::string name;
    Value value;
  };

  struct Node {
    std::string kind;  ///< as the C++ API spells it
    Shape inputs;
    Index output = -1;  ///< `End` has none
    std::vector<Setting> settings = {};
  };

  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  ///< in an order in which they can run
};

/// The pattern that oneDNN's docs give for the kind, or that a `fusion` has for its algorithm. Every operand
/// must have strides, and nothing else.
Pattern pattern_of(const Problem& problem);

/// One word, without the strides.
std::string print(const Pattern& pattern);

/// Throws `std::invalid_argument` for anything that `print` did not write.
Pattern parse_pattern(std::string_view text);

}  // namespace layoutfuzz::core::onednn
