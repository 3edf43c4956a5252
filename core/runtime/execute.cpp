#include "core/runtime/execute.hpp"

#include <algorithm>
#include <utility>

#include <oneapi/dnnl/dnnl_types.h>

#include "core/faults/faults.hpp"
#include "core/runtime/ranges.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

// Whether `predicate` holds for an input, the operand of a post-op, or scales or zero points.
template <class Predicate>
bool reads_any(const Definition& definition, Predicate predicate) {
  return std::any_of(definition.inputs.begin(), definition.inputs.end(),
                     [&](const Operand& input) { return predicate(input.array); }) ||
         std::any_of(definition.posts.begin(), definition.posts.end(),
                     [&](const PostOp& post) {
                       return std::any_of(post.operands.begin(), post.operands.end(), predicate);
                     }) ||
         std::any_of(definition.quantization.begin(), definition.quantization.end(),
                     [&](const Quantization& one) { return predicate(one.values); });
}

std::optional<std::string_view> launch(const Definition& definition, onednn::Primitive& primitive,
                                       Output& output) {
  WriteAccess::Options options{output.request(), definition.reads_output()};
  std::vector<Buffer> copies;
  thread_local std::vector<void*> inputs;  // keeps its capacity
  inputs.clear();
  const auto take = [&](const Array& x, bool weights) {
    const std::size_t i = inputs.size();
    const onednn::Form& desc = primitive.input(i);
    Buffer bytes = weights ? packed_weights(x, desc) : read_bytes(x, *desc.layout, desc.dtype);
    inputs.push_back(bytes.get());
    if (!same_owner(bytes, x.view().storage->memory.owner)) {
      copies.push_back(std::move(bytes));
    } else if (weights) {
      options.apart |= output.array() && x.shares_storage(*output.array());
    } else {
      options.apart |=
          output.endangers(bytes, *desc.layout, desc.dtype, definition.runs_in_place(i) && !options.preload);
    }
  };
  for (const Operand& input : definition.inputs) {
    const bool weights = input.role == Role::weights;
    take(source_of(definition, input), weights);
    if (weights && inputs.back() == nullptr) return "oneDNN cannot pack the weights";
  }
  for (const PostOp& post : definition.posts) {
    for (const Array& operand : post.operands) take(operand, false);
  }
  for (const Quantization& one : definition.quantization) take(mistake::with_scales(primitive, one), false);

  const onednn::Desc& result = primitive.output();
  const Array& out = output.settle(*result.layout);
  const bool lost = mistake::with_result(definition, out, *result.layout, inputs);
  options.apart |= lost;
  const Mending mending = mending_of(definition, primitive);
  const auto is_overwritten = [&](const Array& x) { return x.shares_storage(out); };
  options.apart |= mending == Mending::finite && (options.preload || reads_any(definition, is_overwritten));
  WriteAccess access(out, *result.layout, result.dtype, options);
  inputs.push_back(access.memory().data);
  primitive.execute(inputs, definition.is_post_op ? onednn::Purpose::staging : onednn::Purpose::operation);
  if (!mend(mending, access.memory())) return "the result was not finite";
  if (!lost) access.commit();
  return std::nullopt;
}

}  // namespace

Array source_of(const Definition& definition, const Operand& input) {
  const bool repeats = input.role == Role::spread && input.array.size() != count(definition.shape);
  return mistake::with_input(definition, input, repeats ? input.array.expand(definition.shape) : input.array);
}

std::optional<std::string_view> run_primitive(const Definition& definition, Output& output) {
  if (!definition.recipe)
    return definition.avoids_onednn ? "it was asked for" : "oneDNN has no such primitive";
  // A result that is not empty still has a value when an input is, and oneDNN would not write it.
  const auto is_empty = [](const Array& x) { return x.size() == 0; };
  if (reads_any(definition, is_empty) && !faulty(Fault::empty_reaches_primitive)) return "an input is empty";
  const auto is_wide = [](const Array& x) { return x.dtype() == DType::f64; };
  if (reads_any(definition, is_wide) || output.dtype() == DType::f64) return "oneDNN has no f64";
  if (definition.inputs.size() > DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC)
    return "oneDNN has no numbers for so many inputs";
  const onednn::Choice choice = choose_primitive(definition, output);
  return choice.primitive ? launch(definition, *choice.primitive, output) : choice.obstacle;
}

}  // namespace layoutfuzz::core
