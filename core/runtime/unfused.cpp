// Post-ops that no sound primitive fuses.
#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/execute.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

// An operation that stands for a post-op of `whole`, or for a part of one.
Definition stage_of(const Operation& operation, const Definition& whole) {
  Definition stage = operation.definition();
  stage.is_post_op = true;
  stage.avoids_onednn = whole.avoids_onednn;
  if (whole.avoids_onednn) stage.recipe.reset();
  return stage;
}

// What a sum post-op adds, in that type unless it is the output as it stands.
Array summand(const onednn::Post& sum, const Array& out, DType type, const Definition& whole) {
  if (sum.alpha == 1 && sum.beta == 0 && !sum.old_type) return out;
  Memory old = read_access(out, Layout::row_major(out.shape()), out.dtype());
  old.dtype = sum.old_type.value_or(old.dtype);
  // A copy, since no other storage may share the output's bytes while that is written.
  Array term = Operation(stage_of(copy(array_over(std::move(old), out.shape())), whole)).result(type);
  for (const Activation step : {Activation{Unary::linear, 1, -sum.beta}, {Unary::linear, sum.alpha, 0}}) {
    if (step.alpha != 1 || step.beta != 0) Operation(stage_of(eltwise(step, term), whole)).into(term);
  }
  return term;
}

Operation first_post_op(const Definition& whole, const Array& x, const Output& output) {
  const auto& [fused, operands, unary, function] = whole.posts.front();
  if (fused.is_eltwise()) return eltwise({unary, fused.alpha, fused.beta}, x);
  if (fused.is_sum()) return add(x, summand(fused, *output.array(), x.dtype(), whole));
  if (fused.is_select()) return select(x, operands[0], operands[1]);
  return fused.is_prelu() ? prelu(x, operands[0]) : binary(function, x, operands[0]);
}

}  // namespace

// The first post-op becomes an operator, which gets the chance to fuse the others.
void run_unfused(const Definition& definition, Output& output) {
  Definition alone = definition;
  alone.posts.clear();
  const bool wide = output.dtype() == DType::f64 || !definition.recipe;
  Output unrounded(definition.shape, wide ? DType::f64 : DType::f32, std::nullopt);
  run(alone, unrounded);
  Definition rest = stage_of(first_post_op(definition, *unrounded.array(), output), definition);
  rest.posts.assign(definition.posts.begin() + 1, definition.posts.end());
  run(rest, output);
}

}  // namespace layoutfuzz::core
