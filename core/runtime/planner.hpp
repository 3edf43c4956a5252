#pragma once

#include "core/runtime/execute.hpp"

namespace layoutfuzz::core {

/// One way to put an operator to oneDNN.
struct Attempt {
  bool keep_types;    ///< else everything goes through f32, as the operands of post-ops always do
  bool keep_layouts;  ///< else they are row-major, or oneDNN's choice
};

/// Turns an operator and its outputs into problems. Both must outlast it.
class Planner {
 public:
  Planner(const Definition& definition, std::span<const Output> outputs);

  /// Every array that the primitive reads: the inputs, then the operands of post-ops.
  const std::vector<Operand>& operands() const { return operands_; }

  /// Whether the attempt differs from the ones that keep less.
  bool is_distinct(Attempt attempt) const;

  /// Nothing if oneDNN cannot be told of the scales or the zero points.
  std::optional<onednn::Problem> problem(Attempt attempt) const;

 private:
  Layout like_lead(Attempt attempt, const Shape& dims) const;
  std::optional<Layout> data_layout(Attempt attempt, const Shape& dims,
                                    const std::optional<Layout>& kept) const;

  const Definition& definition_;
  std::span<const Output> outputs_;
  std::vector<Operand> operands_;
  std::vector<std::optional<Layout>> kept_;
  std::optional<Layout> kept_output_;
  std::string lead_;
};

}  // namespace layoutfuzz::core
