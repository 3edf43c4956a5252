#pragma once

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {

/// The sizes of a recurrent network, from which the shape of each operand and each result follows.
struct RecurrentSizes {
  Index steps = 1;
  Index batch = 1;
  Index layers = 1;
  Index inputs = 1;
  Index hidden = 1;
  Index outputs = 1;  ///< of a hidden state: `hidden`, unless there is a projection
  Index first = 1;    ///< of the first hidden state: `outputs`, unless there is only one step

  /// `name` is that of an operand of `rnn_grad`. The results of `rnn` have the shapes of "dy", "dh" and "dc".
  /// It reads the step's `cell` and `direction`.
  Shape shape_of(std::string_view name, const Step& step) const;

  /// Numbers for that operand on which no gate saturates, and rounding errors hardly grow from step to step.
  /// With others, the bound of a long sequence hides any mistake.
  Operator::Domain domain_of(std::string_view name, DType type) const;

  /// What int8 weights of those domains are to be divided by.
  double weight_scale() const;
};

/// Throws `InvalidProgram` unless the step's operands fit each other.
RecurrentSizes recurrent_sizes(const Signature& s);

}  // namespace layoutfuzz
