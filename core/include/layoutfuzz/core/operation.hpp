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
  round,
  pow,
  hardsigmoid
};

/// A unary function with its parameters: the slope of relu and elu below zero, `alpha * x + beta` for
/// linear, the limits of clip, the factor inside swish, `alpha * x^beta` for pow, and the line that
/// hardsigmoid clips.
struct Activation {
  Unary function = Unary::relu;
  float alpha = 0;
  float beta = 0;
};

/// Scales or zero points, one for each block of an input or of the result, in row-major order.
struct Quantization {
  enum class Role {
    scales,         ///< an input stands for `(x - zero_point) * scale`
    zero_points,    ///< the output gets `y / scale + zero_point`, after the post-ops
    output_scales,  ///< they multiply the result before its post-ops
    mx_scales,      ///< they are written: the result's own, as MX has them in e8m0, or NVFP4 in f8_e4m3
  };
  static constexpr int of_result = -1;

  Role role;
  int target;  ///< the number of an input, or `of_result`
  Array values;
  int mask = 0;       ///< a bit for each axis of the target along which they differ
  Shape groups = {};  ///< the lengths of a block along the last two axes, or none for 1
};

/// Where one of an operator's results goes: into `array`, or else into a new one, as `Operation::result`
/// makes it.
struct Destination {
  std::size_t result = 0;  ///< its place among the operator's
  std::optional<Array> array = {};
  Request request = Request::write;  ///< for `array`
  std::optional<DType> dtype = {};   ///< of a new array, as is the next
  std::string_view layout = {};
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

  /// The same, with a zero point taken from the old contents first. An output of s8 or u8 may be read `as`
  /// the other.
  Operation& then_add_output(float scale, std::int32_t zero_point, std::optional<DType> as = {});
  Operation& then_prelu(const Array& slope);

  /// Keeps the result where the condition is not zero, and takes `other` elsewhere.
  Operation& then_select(const Array& other, const Array& condition);

  /// The arrays are read when the operator runs.
  Operation& with(Quantization quantization);

  /// Lets oneDNN compute in a mode, where it has a kernel for that: "fpmath" or "accumulation" with oneDNN's
  /// words, "scratchpad" with "library", a matmul's "runtime" dims as letters of "bmnk", in that order, or
  /// the "implementation" that the search starts at, such as "second".
  Operation& in_mode(std::string_view mode, std::string_view word);

  /// Takes the plain kernel even where oneDNN has one.
  Operation& through_fallback();

  /// Runs into a new array: by default of the first input's type, in the layout that oneDNN chose.
  Array result(std::optional<DType> dtype = {}, std::string_view layout = {}) const;

  /// Runs into an existing array.
  void into(const Array& out, Request request = Request::write) const;

  /// Runs once for several results, and gives their arrays. The destinations are in the order of their
  /// results, and share no element. Post-ops and scales are those of the first. `inplace` need hold for only
  /// one.
  std::vector<Array> results(const std::vector<Destination>& destinations) const;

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
