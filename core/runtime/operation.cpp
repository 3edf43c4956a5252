#include <algorithm>
#include <utility>

#include <layoutfuzz/core/operators.hpp>

#include "core/faults/faults.hpp"
#include "core/runtime/execute.hpp"
#include "core/runtime/locate.hpp"
#include "core/runtime/quantization.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

bool same_elements(const Array& a, const Array& b) {
  if (!a.shares_storage(b) || a.size() != b.size()) return false;
  if (a.size() == 0) return true;
  const std::optional<Array> seen = reshaped(a, b.shape());
  return seen && seen->view().offset == b.view().offset &&
         Layout{b.shape(), seen->view().strides}.matches({b.shape(), b.view().strides});
}

void check_alive(const Definition& definition) {
  for (const Operand& input : definition.inputs) input.array.view();
  for (const PostOp& post : definition.posts) {
    for (const Array& operand : post.operands) operand.view();
  }
  for (const Quantization& one : definition.quantization) one.values.view();
}

void check_broadcasts(const Definition& definition, const Array& operand) {
  check_equal(definition.name, "the broadcast with a post-op's operand",
              broadcast(definition.name, definition.shape, operand.shape()), definition.shape);
}

// The last stage gets the post-ops, and may know the result by other dims.
void run_composed(const Definition& definition, Output& output) {
  const DType between = output.dtype() == DType::f64 ? DType::f64 : DType::f32;
  Operation last = definition.compose(definition, between);
  if (last.shape() != definition.shape) last = copy_as(last.result(between), definition.shape);
  Definition whole = last.definition();
  whole.posts = definition.posts;
  whole.avoids_onednn = definition.avoids_onednn;
  if (whole.avoids_onednn) whole.recipe.reset();
  run(whole, output);
}

}  // namespace

void run(const Definition& definition, Output& output) {
  if (count(definition.shape) == 0) {
    output.settle(Layout::row_major(definition.shape));
    return;
  }
  const std::optional<std::string_view> obstacle = run_primitive(definition, output);
  if (!obstacle) return;
  if (definition.recipe && definition.recipe->has_modes()) {
    Definition strict = definition;
    strict.recipe->chosen = {};
    return run(strict, output);
  }
  if (!definition.quantization.empty()) return run_dequantized(definition, output);
  if (definition.compose) return run_composed(definition, output);
  if (!definition.posts.empty()) return run_unfused(definition, output);
  run_fallback(definition, output, *obstacle);
}

bool Definition::reads_output() const {
  return std::any_of(posts.begin(), posts.end(), [](const PostOp& post) { return post.fused.is_sum(); });
}

Operation::Operation(Definition definition)
    : definition_(std::make_shared<Definition>(std::move(definition))) {
  check_shape(definition_->name, definition_->shape);
}

Definition& Operation::edit() {
  if (definition_.use_count() > 1) definition_ = std::make_shared<Definition>(*definition_);
  return *definition_;
}

const Shape& Operation::shape() const { return definition_->shape; }

Operation& Operation::then(Activation activation) {
  check(activation);
  edit().posts.push_back(
      {{algorithm_of(activation.function), activation.alpha, activation.beta}, {}, activation.function});
  return *this;
}

Operation& Operation::then(Binary function, const Array& operand) {
  check_broadcasts(*definition_, operand);
  edit().posts.push_back({{algorithm_of(function)}, {operand}, {}, function});
  return *this;
}

Operation& Operation::then_add_output(float scale) { return then_add_output(scale, 0); }

Operation& Operation::then_add_output(float scale, std::int32_t zero_point, std::optional<DType> as) {
  if (zero_point < -(1 << 24) || zero_point > 1 << 24)
    throw Error(definition_->name, "the zero point of a post-op is beyond 2^24");
  edit().posts.push_back({{"sum", scale, static_cast<float>(zero_point), as}});
  return *this;
}

Operation& Operation::then_prelu(const Array& slope) {
  check_broadcasts(*definition_, slope);
  edit().posts.push_back({{"binary_prelu"}, {slope}});
  return *this;
}

Operation& Operation::then_select(const Array& other, const Array& condition) {
  check_broadcasts(*definition_, other);
  check_broadcasts(*definition_, condition);
  edit().posts.push_back({{"binary_select"}, {other, condition}});
  return *this;
}

Operation& Operation::with(Quantization quantization) {
  check(quantization, *definition_);
  mistake::with_mask(*definition_, quantization);
  edit().quantization.push_back(std::move(quantization));
  return *this;
}

Operation& Operation::in_mode(std::string_view mode, std::string_view word) try {
  onednn::Recipe("reorder").set_mode(mode, word);
  if (definition_->recipe && (mode != "runtime" || definition_->recipe->is("matmul")))
    edit().recipe->set_mode(mode, word);
  return *this;
} catch (const std::invalid_argument& error) {
  throw Error(definition_->name, error.what());
}

Operation& Operation::through_fallback() {
  edit().recipe.reset();
  edit().avoids_onednn = true;
  return *this;
}

Array Operation::result(std::optional<DType> dtype, std::string_view layout) const {
  const Definition& definition = *definition_;
  check_alive(definition);
  if (definition.reads_output())
    throw Error(definition.name, "a post-op adds the output's old contents, but the output is new");
  const DType first = definition.inputs.empty() ? DType::f32 : definition.inputs[0].array.dtype();
  Output output(shape(), dtype.value_or(first),
                layout.empty() ? std::nullopt : std::optional(Layout::from_tag(layout, shape())));
  check_output(definition, output);
  run(definition, output);
  mistake::with_new_result(definition, *output.array());
  return *output.array();
}

void Operation::into(const Array& out, Request request) const {
  const Definition& definition = *definition_;
  const std::string& name = definition.name;
  check_alive(definition);
  if (definition.any_shape && definition.posts.empty() && definition.quantization.empty() &&
      out.shape() != shape() && out.size() == count(shape())) {
    Definition adapted = definition;
    adapted.seen_as = adapted.inputs[0].seen_as = adapted.shape = out.shape();
    return Operation(std::move(adapted)).into(out, request);
  }
  check_equal(name, "the output", out.shape(), shape());
  if (out.view().read_only)
    throw Error(name, "the output, of shape " + to_string(out.shape()) + ", is an expanded view");
  const auto covered = [&](const Operand& input) { return same_elements(input.array, out); };
  if (request == Request::inplace &&
      std::none_of(definition.inputs.begin(), definition.inputs.end(), covered)) {
    throw Error(name, "the request is in place, but the output, of shape " + to_string(out.shape()) +
                          ", is no input");
  }
  check_output(definition, {out, request});
  if (request == Request::null && !faulty(Fault::null_request_writes)) return;
  if (request == Request::null) request = Request::write;
  if (mistake::before_writing(definition, out, request)) return;
  Output output(mistake::with_output(definition, out), request);
  run(definition, output);
}

Operation fallback(std::string name, const std::vector<Array>& inputs, const Shape& shape, Kernel kernel) {
  Definition definition{std::move(name), {}, shape, std::move(kernel)};
  for (const Array& input : inputs) definition.inputs.push_back({input});
  definition.may_throw = true;
  return Operation(std::move(definition));
}

}  // namespace layoutfuzz::core
