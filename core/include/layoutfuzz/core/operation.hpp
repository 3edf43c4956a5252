#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <layoutfuzz/core/access.hpp>

namespace layoutfuzz::core {

enum class Binary { add, sub, mul, div, min, max, ge, gt, le, lt, eq, ne };

enum class Unary {
  relu,
  linear,
  clip,
  abs,
  square,
  sqrt,
  exp,
  log,
  tanh,
  sigmoid,
  elu,
  gelu,
  gelu_tanh,
  swish,
  hardswish,
  soft_relu,
  mish,
  round
};

/// A unary function with its parameters: the slope of relu and elu below zero, `alpha * x + beta` for
/// linear, the limits of clip, and the factor inside swish.
struct Activation {
  Unary function = Unary::relu;
  float alpha = 0;
  float beta = 0;
};

struct Definition;

/// An operator with its inputs, which has not run yet. It reads all inputs before it writes, so any
/// overlap is legal. It computes as if in f32 (f64 if all types are), and rounds to the output's type.
class [[nodiscard]] Operation {
 public:
  /// The shape of the result.
  const Shape& shape() const;

  /// Post-ops, which apply in the order of the calls: a function, an operand that broadcasts to the
  /// result, or the addition of `scale` times the output's old contents.
  Operation& then(Activation activation);
  Operation& then(Binary function, const Array& operand);
  Operation& then_add_output(float scale);

  /// Takes the plain kernel even where oneDNN has one.
  Operation& through_fallback();

  /// Runs into a new array: by default of the first input's type, in the layout that oneDNN chose.
  Array result(std::optional<DType> dtype = {}, std::string_view layout = {}) const;

  /// Runs into an existing array.
  void into(const Array& out, Request request = Request::write) const;

  /// For the core's own use.
  explicit Operation(Definition definition);
  const Definition& definition() const { return *definition_; }

 private:
  Definition& edit();

  std::shared_ptr<Definition> definition_;
};

/// A row-major input of a plain kernel.
struct PlainInput {
  const std::byte* data = nullptr;
  DType dtype = DType::f32;
  Shape shape;

  double operator[](Index position) const { return load(dtype, data, position); }
};

/// The row-major output of a plain kernel.
struct PlainOutput {
  std::byte* data = nullptr;
  DType dtype = DType::f32;
  Shape shape;
  bool adds = false;      ///< `put` adds to what is there
  bool in_place = false;  ///< this is the very memory of the first input

  void put(Index position, double value) const {
    store(dtype, data, position, adds ? value + load(dtype, data, position) : value);
  }
};

/// Calls `put` once for each element of the output.
using Kernel = std::function<void(std::span<const PlainInput> inputs, const PlainOutput& out)>;

/// Your own kernel as an operator, on any arrays and under any request. Its output never overlaps an
/// input, and no array changes if it throws.
Operation fallback(std::string name, const std::vector<Array>& inputs, const Shape& shape, Kernel kernel);

}  // namespace layoutfuzz::core
