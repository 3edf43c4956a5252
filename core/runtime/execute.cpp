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
                                       std::span<Output> outputs, std::span<Kept::Operand> kept = {}) {
  const bool preloads = definition.reads_output();
  unsigned apart = 0;  // a bit for each output that must not be written where it lies
  std::vector<Buffer> copies;
  thread_local std::vector<void*> inputs;  // keeps its capacity
  inputs.clear();
  const auto take = [&](const Array& x, bool weights) {
    const std::size_t i = inputs.size();
    if (i < kept.size() && kept[i].copy) return inputs.push_back(kept[i].copy.get());
    const onednn::MemoryForm& desc = primitive.input(i);
    Buffer bytes = weights ? packed_weights(x, desc) : read_bytes(x, *desc.layout, desc.dtype);
    inputs.push_back(bytes.get());
    if (!same_owner(bytes, x.view().storage->memory.owner)) {
      if (i < kept.size() && kept[i].is_constant) kept[i].copy = bytes;
      copies.push_back(std::move(bytes));
      return;
    }
    for (std::size_t o = 0; o < outputs.size(); ++o) {
      const bool elementwise = o == 0 && definition.runs_in_place(i) && !preloads;
      if (weights ? outputs[o].array() && x.shares_storage(*outputs[o].array())
                  : outputs[o].endangers(bytes, *desc.layout, desc.dtype, elementwise))
        apart |= 1U << o;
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
  const Array& out = outputs[0].settle(*result.layout);
  const bool lost = mistake::with_result(definition, out, *result.layout, inputs);
  WriteAccess::Options options{outputs[0].request(), preloads, lost || (apart & 1) != 0};
  const Mending mending = mending_of(definition, primitive);
  const auto is_overwritten = [&](const Array& x) { return x.shares_storage(out); };
  options.apart |= mending == Mending::finite && (options.preload || reads_any(definition, is_overwritten));
  WriteAccess access(out, *result.layout, result.dtype, options);
  std::vector<WriteAccess> later;
  for (std::size_t o = 1; o < outputs.size(); ++o) {
    const onednn::Desc& desc = primitive.output(o);
    later.push_back({outputs[o].settle(*desc.layout),
                     *desc.layout,
                     desc.dtype,
                     {outputs[o].request(), false, (apart >> o & 1) != 0}});
  }
  inputs.push_back(access.memory().data);
  for (const WriteAccess& one : later) inputs.push_back(one.memory().data);
  primitive.execute(inputs, definition.is_post_op ? onednn::Purpose::staging : onednn::Purpose::operation);
  if (!mend(mending, access.memory())) return "the result was not finite";
  if (!lost) access.commit();
  for (WriteAccess& one : later) one.commit();
  return std::nullopt;
}

// Why no primitive need be asked for.
std::optional<std::string_view> rules_out_onednn(const Definition& definition,
                                                 std::span<const Output> outputs) {
  if (!definition.recipe)
    return definition.avoids_onednn ? "it was asked for" : "oneDNN has no such primitive";
  // A result that is not empty still has a value when an input is, and oneDNN would not write it.
  const auto is_empty = [](const Array& x) { return x.size() == 0; };
  if (reads_any(definition, is_empty) && !faulty(Fault::empty_reaches_primitive)) return "an input is empty";
  const auto is_wide = [](const Array& x) { return x.dtype() == DType::f64; };
  if (reads_any(definition, is_wide) || std::ranges::count(outputs, DType::f64, &Output::dtype) > 0)
    return "oneDNN has no f64";
  if (definition.inputs.size() > DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC)
    return "oneDNN has no numbers for so many inputs";
  return std::nullopt;
}

}  // namespace

Array source_of(const Definition& definition, const Operand& input) {
  const bool repeats = input.role == Role::spread && input.array.size() != count(definition.shape);
  return mistake::with_input(definition, input, repeats ? input.array.expand(definition.shape) : input.array);
}

std::optional<std::string_view> run_primitive(const Definition& definition, std::span<Output> outputs) {
  if (const auto reason = rules_out_onednn(definition, outputs)) return reason;
  const onednn::Choice choice = choose_primitive(definition, outputs);
  return choice.primitive ? launch(definition, *choice.primitive, outputs) : choice.obstacle;
}

std::shared_ptr<onednn::Primitive> foreseen_primitive(const Definition& definition,
                                                      std::span<const Output> outputs) {
  if (count(definition.shape) == 0 || rules_out_onednn(definition, outputs)) return nullptr;
  return choose_for_any_values(definition, outputs).primitive;
}

void run(const Definition& definition, std::span<Output> outputs, Kept& kept) {
  if (!kept.primitive || broken_limit(definition, *kept.primitive) ||
      launch(definition, *kept.primitive, outputs, kept.operands))
    run(definition, outputs);
}

}  // namespace layoutfuzz::core
