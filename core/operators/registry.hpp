#pragma once

#include <map>

#include <layoutfuzz/core/operators.hpp>

namespace layoutfuzz::core {

/// A call of an operator by name, as a front end makes it.
struct Given {
  std::string_view name;
  std::vector<Array> in;
  Shape shape;                                                 ///< of the result
  std::size_t result = 0;                                      ///< its place among the operator's
  std::function<std::string_view(std::string_view key)> word;  ///< a key's, or its default
  /// A key's numbers, or its default. None for a key that the operator lacks.
  std::function<const std::vector<double>&(std::string_view key)> numbers;
  /// Which of `in` the operand of that place is, unless it is left out.
  std::function<std::optional<std::size_t>(std::size_t place)> input_at;

  std::optional<Array> optional(std::size_t place) const {
    const std::optional<std::size_t> i = input_at(place);
    return i ? std::optional(in[*i]) : std::nullopt;
  }
  Index integer(std::string_view key) const { return static_cast<Index>(numbers(key).at(0)); }
  float real(std::string_view key) const {
    return numbers(key).empty() ? 0 : static_cast<float>(numbers(key)[0]);
  }
  Shape integers(std::string_view key) const { return {numbers(key).begin(), numbers(key).end()}; }

  /// By default the last.
  Index axis() const { return numbers("axis").empty() ? std::ssize(in[0].shape()) - 1 : integer("axis"); }

  /// One number for each spatial dim. A single one stands for all.
  Shape spatial(std::string_view key) const {
    return numbers(key).size() == 1 ? Shape(shape.size() - 2, integer(key)) : integers(key);
  }
  Window window() const {
    return {spatial("stride"), spatial("dilation"), spatial("pad"), spatial("pad_end")};
  }
};

/// How each family of operators is called. Each file of this folder adds its own.
using Registry = std::map<std::string_view, Operation (*)(const Given&)>;

const Registry& registry();

void add_binary(Registry& registry);
void add_convolution(Registry& registry);
void add_eltwise(Registry& registry);
void add_indexing(Registry& registry);
void add_matmul(Registry& registry);
void add_movement(Registry& registry);
void add_normalization(Registry& registry);
void add_pooling(Registry& registry);
void add_recurrent(Registry& registry);
void add_reduction(Registry& registry);
void add_transformer(Registry& registry);

/// These throw `Error` for a name that is none.
Unary unary_named(std::string_view name);
Binary binary_named(std::string_view name);

}  // namespace layoutfuzz::core
