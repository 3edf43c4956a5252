#pragma once

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz {
// Each family of operators adds its rows to the table.

using Table = std::vector<Operator>;
using Inputs = Operator::Inputs;
using Types = Operator::Types;

inline constexpr Operator::Fusions every_post_op{.sum = true, .unary = true, .binary = true};
inline constexpr Operator::Domain above_zero{1, 12};

void add_arrays(Table& table);
void add_movement(Table& table);
void add_binary(Table& table);
void add_eltwise(Table& table);
void add_reduction(Table& table);
void add_convolution(Table& table);
void add_matmul(Table& table);
void add_pooling(Table& table);
void add_normalization(Table& table);

/// An input that may be left out, or null.
inline const reference::Tensor* optional_input(Inputs inputs, std::size_t index) {
  return index < inputs.size() ? &inputs[index] : nullptr;
}

inline Key shape_key() { return Key::dims("shape", std::nullopt, 0); }

/// Lets the `onednn` subject pack weights as the kernel asks.
inline Key weights_key() { return Key::word("weights", {"given", "any"}); }

/// The shape rule of an operator that works along one axis and keeps the shape.
inline Shape along_axis(const Signature& s) {
  s.axis();
  for (std::size_t input = 1; input < s.shapes.size(); ++input) s.expect(input, s[0]);
  return s[0];
}

}  // namespace layoutfuzz
