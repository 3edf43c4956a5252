#pragma once

#include "harness/lowering/types.hpp"

namespace layoutfuzz::lowering {

/// How a family of operators and a kind of primitive differ. A family without a row of its own runs on the
/// kind of the same name, whose parameters are its keys and whose operands have the arrays' shapes.
struct Bridge {
  std::string_view family;
  std::string_view kind;
  /// The algorithm is this prefix and the step's word: its `mode`, or else its operator without "_grad".
  std::string_view prefix;
  std::vector<std::pair<std::string_view, std::string_view>>
      renamed;  ///< the words that oneDNN spells otherwise

  /// Changes the recipe, and the dims of each input and of the result.
  void (*lower)(const Step& step, dnn::Recipe& recipe, std::vector<Shape>& dims) = nullptr;
  /// The way back: changes the step, and the shapes of its arrays.
  void (*raise)(const dnn::Recipe& recipe, Step& step, std::vector<Shape>& shapes) = nullptr;

  std::string algorithm_of(const Step& step) const;
};

/// Null for an operator that has no primitive.
const Bridge* bridge_of(const Operator& op);

}  // namespace layoutfuzz::lowering
