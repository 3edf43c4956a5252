#pragma once

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz {
// Each family of operators adds its rows to the table.

using Table = std::vector<Operator>;
using Inputs = Operator::Inputs;
using Types = Operator::Types;
using Role = Attribute::Role;
inline constexpr int of_result = Attribute::of_result;

inline constexpr Operator::Fusions every_post_op{.sum = true, .unary = true, .binary = true};
inline constexpr Operator::Domain above_zero{1, 12};

void add_arrays(Table& table);
void add_movement(Table& table);
void add_indexing(Table& table);
void add_binary(Table& table);
void add_eltwise(Table& table);
void add_reduction(Table& table);
void add_convolution(Table& table);
void add_matmul(Table& table);
void add_pooling(Table& table);
void add_normalization(Table& table);
void add_transformer(Table& table);
void add_recurrent(Table& table);
void add_depthwise(Table& table);

/// These rows start from those of the forward operators, and so come after them.
void add_training(Table& table);

/// An input that may be left out, or null.
inline const reference::Tensor* optional_input(Inputs inputs, std::size_t index) {
  return index < inputs.size() ? &inputs[index] : nullptr;
}

inline Key shape_key() { return Key::dims("shape", std::nullopt, 0); }

inline Key accumulation_key() {
  return Key::word("accumulation", {"strict", "relaxed", "any", "f32", "f16", "s32"}).mode();
}

/// The keys of every product. `weights` lets the `onednn` subject pack them as the kernel asks.
inline std::vector<Key> with_product_keys(std::vector<Key> keys = {}) {
  keys.insert(keys.end(),
              {Key::word("weights", {"given", "any"}),
               Key::word("fpmath", {"strict", "bf16", "f16", "tf32", "any"}).mode(), accumulation_key()});
  return keys;
}

/// Those of a forward product, whose source, weights and result may be quantized.
inline Operator::Traits quantized_product(Operator::Traits traits = {}) {
  traits.is_product = traits.quantized_result = true;
  traits.quantized_inputs = 2;
  return traits;
}

/// The shape rule of an operator that works along one axis and keeps the shape.
inline Shape along_axis(const Signature& s) {
  s.axis();
  for (std::size_t input = 1; input < s.shapes.size(); ++input) s.expect(input, s[0]);
  return s[0];
}

/// The shape rule of an operator that gives an image other spatial dims.
inline Shape resized_image(const Signature& s) {
  s.expect_rank(0, 3, 5);
  Shape shape = s.given_shape();
  if (std::ssize(shape) != s.rank(0) || count(reference::spatial(s[0])) == 0)
    s.fail(print(s[0]) + " cannot become " + print(shape));
  shape[0] = s[0][0];
  shape[1] = s[0][1];
  return shape;
}

}  // namespace layoutfuzz
