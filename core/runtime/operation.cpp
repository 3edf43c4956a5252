#include <algorithm>
#include <bit>
#include <utility>

#include <layoutfuzz/core/operators.hpp>

#include "core/faults/faults.hpp"
#include "core/runtime/execute.hpp"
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

// Throws unless the result can go there.
Output output_for(const Definition& definition, const Destination& to, bool is_first = true) {
  const Shape& shape = is_first ? definition.shape : definition.results[to.result].shape;
  if (!to.array) {
    if (is_first && definition.reads_output())
      throw Error(definition.name, "a post-op adds the output's old contents, but the output is new");
    const DType first = definition.inputs.empty() ? DType::f32 : definition.inputs[0].array.dtype();
    return {shape, to.dtype.value_or(definition.dtype.value_or(first)),
            to.layout.empty() ? std::nullopt : std::optional(Layout::from_tag(to.layout, shape))};
  }
  check_equal(definition.name, "the output", to.array->shape(), shape);
  if (to.array->view().read_only)
    throw Error(definition.name, "the output, of shape " + to_string(shape) + ", is a read-only view");
  return {*to.array, to.request};
}

// Throws unless the operands, the post-ops and the requests fit the outputs.
void check_call(const Definition& definition, std::span<const Output> outputs) {
  check_alive(definition);
  // Two empty arrays cover the same elements, whatever their storages.
  const auto is_input = [&](const Output& output) {
    return output.request() == Request::inplace &&
           std::ranges::any_of(definition.inputs, [&](const Operand& input) {
             return input.array.size() + output.array()->size() == 0 ||
                    same_elements(input.array, *output.array());
           });
  };
  const auto in_place = std::ranges::find(outputs, Request::inplace, &Output::request);
  if (in_place != outputs.end() && std::ranges::none_of(outputs, is_input)) {
    throw Error(definition.name, "the request is in place, but the output, of shape " +
                                     to_string(in_place->array()->shape()) + ", is no input");
  }
  check_output(definition, outputs[0]);
}

// Where no primitive gives them together. No array changes before all have been computed.
void run_each_alone(const Definition& definition, std::span<Output> outputs) {
  std::vector<WriteAccess> accesses;
  unsigned wanted = definition.wanted;
  for (Output& output : outputs) {
    const Definition alone = definition.narrowed_to(1U << std::countr_zero(wanted));
    wanted &= wanted - 1;
    if (!output.array() || output.request() == Request::null) {
      if (!output.array()) run(alone, output);
      continue;
    }
    const bool adds = output.request() == Request::add;
    const WriteAccess& access =
        accesses.emplace_back(*output.array(), Layout::row_major(alone.shape), output.dtype(),
                              WriteAccess::Options{Request::write, adds || alone.reads_output(), true});
    Output staged(array_over(access.memory(), alone.shape), adds ? Request::add : Request::write);
    run(alone, staged);
  }
  for (WriteAccess& access : accesses) access.commit();
}

// A copy without post-ops or scales takes the shape of its output.
std::optional<Operation> reshaped_for(const Definition& definition, const Array& out) {
  if (!definition.any_shape || !definition.posts.empty() || !definition.quantization.empty() ||
      out.shape() == definition.shape || out.size() != count(definition.shape))
    return std::nullopt;
  Definition adapted = definition;
  adapted.seen_as = adapted.inputs[0].seen_as = adapted.shape = out.shape();
  return Operation(std::move(adapted));
}

}  // namespace

Operation fitted_to(const Operation& operation, std::span<const Destination> destinations) {
  const Definition& definition = operation.definition();
  unsigned wanted = 0;
  for (const Destination& to : destinations) {
    if (to.result >= 32 || wanted >> to.result != 0)
      throw Error(definition.name, "the destinations are not in the order of its results");
    wanted |= 1U << to.result;
  }
  if (wanted == definition.wanted) {
    const std::optional<Array>& out = destinations[0].array;
    return out ? reshaped_for(definition, *out).value_or(operation) : operation;
  }
  Operation chosen(definition.wanting(wanted));
  if (!definition.posts.empty() || !definition.quantization.empty())
    check_equal(definition.name, "the result that gets the post-ops", chosen.shape(), definition.shape);
  return chosen;
}

std::vector<Output> checked_outputs(const Definition& definition, std::span<const Destination> destinations) {
  std::vector<Output> outputs;
  outputs.reserve(destinations.size());
  for (const Destination& to : destinations) outputs.push_back(output_for(definition, to, outputs.empty()));
  check_call(definition, outputs);
  return outputs;
}

void run(const Definition& definition, std::span<Output> outputs) {
  if (outputs.size() == 1) return run(definition, outputs[0]);
  if (run_primitive(definition, outputs)) run_each_alone(definition, outputs);
}

void run(const Definition& definition, Output& output) {
  if (count(definition.shape) == 0) {
    output.settle(Layout::row_major(definition.shape));
    return;
  }
  const std::optional<std::string_view> obstacle = run_primitive(definition, {&output, 1});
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

Definition Definition::wanting(unsigned bits) const {
  if (bits == 0 || std::bit_width(bits) > results.size()) throw Error(name, "it has no such result");
  Definition chosen = *this;
  chosen.wanted = bits;
  chosen.shape = results[std::countr_zero(bits)].shape;
  chosen.kernel = results[std::countr_zero(bits)].kernel;
  // Only the gradient of a normalization and the recurrent networks run without their first result.
  if ((bits & 1) == 0 && recipe && !recipe->kind->is_routine &&
      recipe->kind->outputs.back() != onednn::Argument::diff_shift) {
    chosen.recipe.reset();
    chosen.seen_as.reset();
  }
  return chosen;
}

Definition Definition::narrowed_to(unsigned bits) const {
  Definition narrowed = wanting(bits);
  if (narrowed.first_wanted() == first_wanted()) return narrowed;
  narrowed.posts.clear();
  std::erase_if(narrowed.quantization,
                [](const Quantization& one) { return one.target == Quantization::of_result; });
  return narrowed;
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
  Output output = output_for(definition, {.dtype = dtype, .layout = layout});
  check_call(definition, {&output, 1});
  run(definition, output);
  mistake::with_new_result(definition, *output.array());
  return *output.array();
}

void Operation::into(const Array& out, Request request) const {
  const Definition& definition = *definition_;
  if (const std::optional<Operation> adapted = reshaped_for(definition, out))
    return adapted->into(out, request);
  const Output asked = output_for(definition, {.array = out, .request = request});
  check_call(definition, {&asked, 1});
  if (request == Request::null && !faulty(Fault::null_request_writes)) return;
  if (request == Request::null) request = Request::write;
  if (mistake::before_writing(definition, out, request)) return;
  Output output(mistake::with_output(definition, out), request);
  run(definition, output);
}

std::vector<Array> Operation::results(const std::vector<Destination>& destinations) const {
  const Operation chosen = fitted_to(*this, destinations);
  if (destinations.size() == 1) {
    const Destination& to = destinations[0];
    if (to.array) chosen.into(*to.array, to.request);
    return {to.array ? *to.array : chosen.result(to.dtype, to.layout)};
  }
  std::vector<Output> outputs = checked_outputs(chosen.definition(), destinations);
  run(chosen.definition(), outputs);
  std::vector<Array> arrays;
  arrays.reserve(outputs.size());
  for (const Output& output : outputs) arrays.push_back(*output.array());
  return arrays;
}

Operation fallback(std::string name, const std::vector<Array>& inputs, const Shape& shape, Kernel kernel) {
  Definition definition{std::move(name), {}, shape, std::move(kernel)};
  for (const Array& input : inputs) definition.inputs.push_back({input});
  definition.may_throw = true;
  return Operation(std::move(definition));
}

}  // namespace layoutfuzz::core
