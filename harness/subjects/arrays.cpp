#include "harness/subjects/arrays.hpp"

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/probe.hpp>

#include "core/runtime/observer.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::subjects {

Raw raw_of(const core::Memory& memory) {
  Raw raw{memory.data, static_cast<DType>(memory.dtype), memory.layout.dims, memory.layout.strides};
  for (const core::Block& block : memory.layout.blocks) raw.blocks.push_back({block.axis, block.size});
  return raw;
}

ArraySubject::ArraySubject(bool aligned)
    : earlier_allocator_(core::set_allocator([aligned](std::size_t bytes, std::size_t alignment) {
        return guarded_buffer(bytes, aligned ? alignment : 1);
      })) {
  core::observer = [](const core::Launch& launch) {
    note_kernel(launch.kernel, launch.staging, launch.non_plain);
  };
}

ArraySubject::~ArraySubject() {
  core::observer = nullptr;
  core::set_allocator(std::move(earlier_allocator_));
}

void ArraySubject::keep(const ArrayInfo& array, const core::Array& value) {
  if (std::ssize(arrays_) <= array.id) arrays_.resize(array.id + 1);
  arrays_[array.id] = value;
}

Skip ArraySubject::make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) {
  keep(array, core::Array::from(values, array.shape(), core_type(array.dtype), layout));
  return std::nullopt;
}

std::optional<Raw> ArraySubject::inspect(const ArrayInfo& array) {
  return raw_of((*this)[array].view().storage->memory);
}

void ArraySubject::arrange(const Call& call) {
  const Step& step = call.step;
  const core::Array x = (*this)[*call.inputs[0]];
  switch (step.op->form) {
    case Form::slice:
      return keep(*call.output, x.slice(step.integer("axis"), step.integer("begin"), step.integer("end"),
                                        step.integer("step")));
    case Form::at:
      return keep(*call.output, x.at(step.integer("axis"), step.integer("index")));
    case Form::reshape:
      return keep(*call.output, x.reshape(step.integers("shape")));
    case Form::permute:
      return keep(*call.output, x.permute(step.integers("order")));
    case Form::expand:
      return keep(*call.output, x.expand(step.integers("shape")));
    case Form::reuse:
      return keep(*call.output, x.reuse(step.integers("shape"), core_type(call.output->dtype)));
    case Form::relayout:
      return x.relayout(step.word("layout"), relayout_dims(step, *call.inputs[0]));
    default:
      arrays_[call.inputs[0]->id].reset();
  }
}

core::Operation ArraySubject::operation_of(const Call& call) const {
  std::vector<core::Array> inputs;
  inputs.reserve(call.inputs.size());
  for (const ArrayInfo* input : call.inputs) inputs.push_back((*this)[*input]);
  core::Operation operation = bind_step(call.step, inputs, call.output->shape());
  auto operand = call.post_operands.begin();
  for (const PostOp& post : call.step.posts) {
    if (post.name == "sum") {
      operation.then_add_output(post.parameter(0));
    } else if (post.operand.empty()) {
      operation.then({unary_named(post.name), post.parameter(0), post.parameter(1)});
    } else {
      operation.then(binary_named(post.name), (*this)[**operand++]);
    }
  }
  if (call.step.integer("fallback") != 0) operation.through_fallback();
  return operation;
}

}  // namespace layoutfuzz::subjects
