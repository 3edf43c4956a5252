#pragma once

#include <layoutfuzz/core/operators.hpp>

namespace layoutfuzz::core {

/// What an operator's derivative works with. It is asked only where the result is not empty. What it computes
/// for an input that needs no gradient is dropped as a dead write.
class Backward {
 public:
  virtual ~Backward() = default;

  /// The operator's inputs, with the values that it saw.
  virtual const std::vector<Array>& inputs() const = 0;
  const Array& in(std::size_t i) const { return inputs()[i]; }

  /// The gradient of its result.
  virtual const Array& dy() const = 0;

  /// New arrays of the type of `dy`. A number has rank 0.
  virtual Array run(const Operation& operation) = 0;
  virtual Array number(double value) = 0;

  /// Adds to the gradient of an input. `share` has the input's count, or else a shape that the input
  /// broadcasts to.
  virtual void give(std::size_t input, const Operation& share) = 0;
};

}  // namespace layoutfuzz::core
