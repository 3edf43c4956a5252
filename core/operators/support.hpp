#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>

#include <layoutfuzz/core/operators.hpp>

#include "core/operators/backward.hpp"
#include "core/operators/registry.hpp"
#include "core/runtime/definition.hpp"

namespace layoutfuzz::core {
// What the operators' definitions and plain kernels have in common.

using Inputs = std::span<const PlainInput>;
using onednn::Recipe;

/// The operator with that derivative.
inline Operation differentiable(Definition definition, std::function<void(Backward&)> derivative) {
  definition.derivative = std::move(derivative);
  return Operation(std::move(definition));
}

/// The derivative of an operator whose result does not change with a small change of its inputs.
inline void is_flat(Backward& /*backward*/) {}

/// The row of a table whose `function` is that.
template <class Table, class Function>
const auto& row_of(const Table& table, Function function) {
  return *std::find_if(table.begin(), table.end(), [&](const auto& row) { return row.function == function; });
}

/// The `function` of the row with that name.
template <class Table>
auto function_named(const Table& table, std::string_view name) {
  for (const auto& row : table) {
    if (row.name == name) return row.function;
  }
  throw Error(name, "the core has no such function");
}

/// One of an operator's modes, with its names in the language and in oneDNN.
template <class Enum>
struct Mode {
  Enum function;
  std::string_view name;
  const char* algorithm;
};

inline void check_rank(std::string_view name, const Shape& shape, std::size_t least,
                       std::size_t most = max_rank) {
  if (shape.size() < least || shape.size() > most) {
    throw Error(name, "shape " + to_string(shape) + " must have " + std::to_string(least) + " to " +
                          std::to_string(most) + " dims");
  }
}

/// The number of elements in the dims from `axis` on.
inline Index count_from(const Shape& shape, Index axis) {
  return std::accumulate(shape.begin() + axis, shape.end(), Index{1}, std::multiplies());
}

/// Throws unless `shape` is the image `x` with other spatial dims.
inline void check_resized(std::string_view name, const Shape& x, const Shape& shape) {
  check_rank(name, x, 3, 5);
  check_shape(name, shape);
  if (shape.size() != x.size() || shape[0] != x[0] || shape[1] != x[1] || count_from(x, 2) == 0)
    throw Error(name, to_string(x) + " cannot become " + to_string(shape));
}

/// The row-major elements that differ only in one axis.
struct Line {
  Index first;
  Index stride;
  Index length;

  Index operator[](Index i) const { return first + i * stride; }
};

template <class Visit>
void for_each_line(const Shape& shape, Index axis, Visit visit) {
  const Index stride = count_from(shape, axis + 1), length = shape[axis], size = count(shape);
  for (Index slab = 0; slab < size; slab += stride * length) {
    for (Index first = slab; first < slab + stride; ++first) visit(Line{first, stride, length});
  }
}

/// For a kernel that adds its terms up in any order: `add_terms` gets zeroed totals, one for each element.
template <class AddTerms>
void put_totals(const PlainOutput& out, AddTerms add_terms) {
  std::vector<double> totals(count(out.shape));
  add_terms(totals);
  for (Index i = 0; i < std::ssize(totals); ++i) out.put(i, totals[i]);
}

}  // namespace layoutfuzz::core
