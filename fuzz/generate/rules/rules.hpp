#pragma once

#include <vector>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

/// How the steps of one family of operators are generated.
struct Rule {
  std::string_view family;
  int weight;       ///< how often, against the other rules
  int bare_weight;  ///< the same for a bare subject, where it follows the number of kernels
  void (*write)(Builder& builder);
};

using Rules = std::vector<Rule>;

void add_movement_rules(Rules& rules);
void add_binary_rules(Rules& rules);
void add_eltwise_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_convolution_rules(Rules& rules);
void add_matmul_rules(Rules& rules);
void add_pooling_rules(Rules& rules);
void add_normalization_rules(Rules& rules);

inline constexpr Domain positive{1, 12};

/// Picks an axis of `shape`, and sets the step's key to it.
inline Index pick_axis(Builder& builder, const Shape& shape) {
  const Index axis =
      shape.size() > 1 && builder.random().percent(35) ? 1 : builder.random().below(std::ssize(shape));
  builder.step().set("axis", Shape{axis});
  return axis;
}

/// Sets the step's `mode` to any that it may have.
inline std::string_view pick_mode(Builder& builder) {
  const std::string_view mode = builder.random().pick(builder.step().op->key("mode")->choices);
  builder.step().set_word("mode", mode);
  return mode;
}

/// What oneDNN 3 fuses with more operators than oneDNN 2 does, for half of the steps.
inline Fusions later_fusions(Builder& builder) {
  const bool later = builder.random().percent(50);
  return {.unary = later, .binary = later};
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
