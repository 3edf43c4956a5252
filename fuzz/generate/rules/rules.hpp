#pragma once

#include <vector>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

/// How the steps of one family of operators are generated, where the default rule does not reach enough.
struct Rule {
  using Write = void (*)(Builder& builder);

  std::string_view family;
  Write write;
};

using Rules = std::vector<Rule>;

/// The family's own rule, or else `write_by_row`.
Rule::Write rule_for(std::string_view family);

/// The default rule, which knows only the operator's row. It draws the first input's shape, the number of
/// inputs and each key by its type, gives the other inputs the shapes that the row's shape rule expects, and
/// draws again while the step is not valid. Throws `NotOffered` if it stays so.
void write_by_row(Builder& builder);

void add_movement_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_binary_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_convolution_rules(Rules& rules);
void add_matmul_rules(Rules& rules);
void add_pooling_rules(Rules& rules);
void add_normalization_rules(Rules& rules);
void add_transformer_rules(Rules& rules);
void add_recurrent_rules(Rules& rules);

/// Picks an axis of `shape`, and sets the step's key to it.
inline Index pick_axis(Builder& builder, const Shape& shape) {
  const Index axis =
      shape.size() > 1 && builder.random().percent(35) ? 1 : builder.random().below(std::ssize(shape));
  builder.step().set("axis", Shape{axis});
  return axis;
}

/// Sets a key to one of its usual numbers.
inline void pick_usual(Builder& builder, const std::string& key) {
  builder.step().set(key, builder.random().pick(builder.step().op->key(key)->usual));
}

/// Sets the step's `mode` to any that it may have.
inline std::string_view pick_mode(Builder& builder) {
  const std::string_view mode = builder.random().pick(builder.step().op->key("mode")->choices);
  builder.step().set_word("mode", mode);
  return mode;
}

/// Any divisor of `number`.
inline Index pick_divisor(Random& random, Index number) {
  Shape divisors{1};
  for (Index divisor = 2; divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return random.pick(divisors);
}

}  // namespace layoutfuzz
