#include "harness/lowering/describe.hpp"

#include "core/onednn/release.hpp"

namespace layoutfuzz::subjects {
namespace {

using core::onednn::Derivation;

void derive(Described& x, Derivation derivation) {
  x.desc.dims = derivation.dims;
  x.desc.derivations.push_back(std::move(derivation));
}

void reshape(Described& x, const Shape& dims) {
  if (x.desc.dims == dims) return;
  if (x.desc.derivations.empty() && !x.desc.layout->tag.empty() && x.desc.layout->is_row_major()) {
    x.desc = {x.desc.dtype, dims, core::Layout::row_major(dims)};
  } else {
    derive(x, {Derivation::Kind::reshape, dims});
  }
}

// A descriptor of its own for memory that starts at its first element.
Described by_pointer(core::Memory memory) {
  memory.layout.tag.clear();
  if (memory.layout.dims.empty()) memory.layout = core::Layout::row_major({1});
  if (!memory.layout.blocks.empty()) {
    const std::optional<core::Layout> tagged = memory.layout.tagged();
    if (!tagged) throw Unrunnable{"strides cannot describe a view of a blocked layout"};
    memory.layout = *tagged;
  }
  return {core::onednn::Desc::of(memory), memory.data};
}

Described slice(Described x, const Step& step) {
  const bool drops = step.op->form == Form::at;
  const Index axis = step.integer("axis"), stride = drops ? 1 : step.integer("step");
  const Index begin = step.integer(drops ? "index" : "begin"), end = drops ? begin + 1 : step.integer("end");
  core::Memory memory = x.place();
  core::Layout& layout = memory.layout;
  // The rest of a cut block is the parent's data, where the contract wants padding.
  const Index block = layout.block_of(axis);
  if (block > 1 &&
      (drops || stride != 1 || begin % block != 0 || (end % block != 0 && end != layout.dims[axis]))) {
    throw Unrunnable{"a view cuts through a block"};
  }
  layout.dims[axis] = (end - begin + stride - 1) / stride;
  if (!drops && stride == 1 && step.word("via") != "pointer") {
    Shape offsets(layout.dims.size(), 0);
    offsets[axis] = begin;
    derive(x, {Derivation::Kind::submemory, layout.dims, offsets});
    return x;
  }
  memory.data += layout.offset(axis, begin) * core::size_of(memory.dtype);
  if (layout.dims[axis] > 1) layout.strides[axis] *= stride;
  if (drops) {
    layout.dims.erase(layout.dims.begin() + axis);
    layout.strides.erase(layout.strides.begin() + axis);
    for (core::Block& later : layout.blocks) later.axis -= later.axis > axis ? 1 : 0;
  }
  return by_pointer(std::move(memory));
}

Described follow(const ArrayInfo& array, const core::Memory& memory, std::span<const Step* const> makers) {
  const Shape dims = core::with_rank(array.shape(), 1);
  if (array.parent == nullptr ||
      (array.is_whole() && memory.layout.dims == dims && makers[array.id]->op->form == Form::reshape)) {
    Described x = memory.layout.dims.empty() ? by_pointer(memory)
                                             : Described{core::onednn::Desc::of(memory), memory.data};
    reshape(x, dims);
    return x;
  }
  Described x = follow(*array.parent, memory, makers);
  const Step& step = *makers[array.id];
  if (step.op->form == Form::slice || step.op->form == Form::at) return slice(std::move(x), step);
  if (step.op->form == Form::permute && dims.size() > 1) {
    const Shape order = step.integers("order");
    Shape places(order.size());
    for (Index axis = 0; axis < std::ssize(order); ++axis) places[order[axis]] = axis;
    derive(x, {Derivation::Kind::permute, dims, places});
    return x;
  }
  if (count(dims) != count(x.desc.dims)) throw Unrunnable{"oneDNN's docs have no strides of zero"};
  reshape(x, dims);
  return x;
}

}  // namespace

core::Memory Described::place() const {
  namespace release = core::onednn::release;
  const core::onednn::Md md = core::onednn::to_md(desc);
  if (!md) throw Unrunnable{"oneDNN has no descriptor for an operand"};
  return {data + release::offset_of(md) * core::size_of(desc.dtype), desc.dtype, *release::layout_of(md)};
}

Described describe(const ArrayInfo& array, const core::Memory& memory, std::span<const Step* const> makers,
                   const Shape& dims) {
  // Grouped weights have their layout over other dims than their handle has.
  if (array.is_whole() && array.parent == nullptr && memory.layout.dims == dims)
    return {core::onednn::Desc::of(memory), memory.data};
  Described x = follow(array, memory, makers);
  reshape(x, dims);
  return x;
}

}  // namespace layoutfuzz::subjects
