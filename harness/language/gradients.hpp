#pragma once

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {

/// A step of that operator on those arrays.
Step step_on(std::string_view op, const std::vector<const ArrayInfo*>& inputs);

/// The type in which arithmetic on that type is done.
inline DType wide(DType type) { return type == DType::f64 ? type : DType::f32; }

/// Writes steps with one new result each, under names that no program can have.
class StepWriter {
 public:
  using Emit = std::function<Call(Step)>;

  StepWriter(Emit emit_step, std::string prefix) : emit(std::move(emit_step)), prefix_(std::move(prefix)) {}

  const ArrayInfo& operator()(Step step);

  const ArrayInfo& filled(const Shape& shape, double value, DType dtype);

  /// A copy.
  const ArrayInfo& reshaped(const ArrayInfo& x, const Shape& shape, std::optional<DType> dtype = {});

  /// Holds 1, 2, 3 and so on.
  const ArrayInfo& numbered(const Shape& shape);

  /// An array of `shape`, in which each element is the sum of those of `x` whose place in `numbers` has its
  /// number. The number 0 is no element's.
  const ArrayInfo& sent_back(const ArrayInfo& x, const ArrayInfo& numbers, const Shape& shape);

  /// `x`, give or take a few roundings: for a formula that a subject may have in another order.
  const ArrayInfo& blurred(const ArrayInfo& x);

  Emit emit;
  std::function<void(const Call&)> listener;  ///< is told of each step that is written, if it is set

 private:
  std::string prefix_;
  int written_ = 0;
};

/// A step that is being differentiated.
struct Derivation {
  StepWriter& write;
  const Step& step;
  const std::vector<const ArrayInfo*>& x;  ///< its inputs
  const ArrayInfo& dy;                     ///< the gradient of its result, which is not empty
  std::size_t input;                       ///< the one whose gradient is asked for
};

/// With neither member, the gradient is zero everywhere.
struct GradientRule {
  /// The gradient of the input, or null if that is zero.
  const ArrayInfo* (*derive)(const Derivation&) = nullptr;
  /// Instead: writes the step as simpler ones, and gives their result.
  const ArrayInfo& (*decompose)(const Derivation&) = nullptr;
};

/// Null if the step has no gradient.
const GradientRule* gradient_rule(const Step& step);

}  // namespace layoutfuzz
