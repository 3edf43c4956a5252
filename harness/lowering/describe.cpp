#include "harness/lowering/describe.hpp"

namespace layoutfuzz::lowering {
namespace {

using dnn::Derivation;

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
dnn::Desc by_pointer(core::DType dtype, core::Layout layout) {
  if (layout.dims.empty()) layout = core::Layout::row_major({1});
  if (layout.blocks.empty()) return dnn::Desc::of(dtype, layout);
  const std::optional<core::Layout> tagged = layout.tagged();
  if (!tagged) throw Unrunnable{"strides cannot describe a view of a blocked layout"};
  return dnn::Desc::of(dtype, *tagged);
}

Described slice(Described x, const Step& step, const Situation& situation) {
  const bool drops = step.op->form == Form::at;
  const Index axis = step.integer("axis"), stride = drops ? 1 : step.integer("step");
  const Index begin = step.integer(drops ? "index" : "begin"), end = drops ? begin + 1 : step.integer("end");
  auto [layout, origin] = situation.place(x.desc);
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
  x.offset += origin + layout.offset(axis, begin);
  if (layout.dims[axis] > 1) layout.strides[axis] *= stride;
  if (drops) {
    layout.dims.erase(layout.dims.begin() + axis);
    layout.strides.erase(layout.strides.begin() + axis);
    for (core::Block& later : layout.blocks) later.axis -= later.axis > axis ? 1 : 0;
  }
  x.desc = by_pointer(x.desc.dtype, std::move(layout));
  return x;
}

// The view that `unfold` or `as_strided` makes of `x`, as a moved pointer with strides.
Described window(Described x, const ArrayInfo& array, const Step& step, const Situation& situation) {
  const auto [layout, origin] = situation.place(x.desc);
  if (!layout.blocks.empty()) throw Unrunnable{"strides cannot describe a view of a blocked layout"};
  reference::View view = array.view;
  view.offset -= array.parent->view.offset;
  if (step.op->form == Form::unfold) {
    view = reference::View{layout.dims, layout.strides}.unfold(step.integer("axis"), step.integer("size"),
                                                               step.integer("step"));
  } else if (!layout.is_row_major()) {
    throw Unrunnable{"as_strided has a descriptor only over row-major memory"};
  }
  x.offset += origin + view.offset;
  x.desc = by_pointer(x.desc.dtype, {view.shape, view.strides});
  return x;
}

Described follow(const ArrayInfo& array, const core::Layout& storage, const Situation& situation) {
  const Shape dims = core::with_rank(array.shape(), 1);
  if (array.parent == nullptr ||
      (array.is_whole() && storage.dims == dims && situation.makers[array.id]->op->form == Form::reshape))
    return describe(array.dtype, storage, dims);
  Described x = follow(*array.parent, storage, situation);
  const Step& step = *situation.makers[array.id];
  if (step.op->form == Form::slice || step.op->form == Form::at) return slice(std::move(x), step, situation);
  if (step.op->form == Form::unfold || step.op->form == Form::as_strided)
    return window(std::move(x), array, step, situation);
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

dnn::Place Situation::place(const dnn::Desc& desc) const {
  std::optional<dnn::Place> found = placer(desc);
  if (!found) throw Unrunnable{"oneDNN has no descriptor for an operand"};
  return std::move(*found);
}

Described by_strides(Described x, const Situation& situation) {
  auto [layout, origin] = situation.place(x.desc);
  if (!layout.blocks.empty()) throw Unrunnable{"oneDNN takes this operand only without blocks"};
  x.offset += origin;
  x.desc = dnn::Desc::of(x.desc.dtype, layout);
  return x;
}

Described describe(DType dtype, const core::Layout& layout, const Shape& dims) {
  Described x{dnn::Desc::of(core_type(dtype), layout.dims.empty() ? core::Layout::row_major({1}) : layout)};
  reshape(x, dims);
  return x;
}

Described describe(const ArrayInfo& array, const Shape& dims, const Situation& situation) {
  const core::Layout& storage = situation.layout_of(array);
  // Grouped weights have their layout over other dims than their handle has.
  Described x = array.parent == nullptr && storage.dims == dims ? describe(array.dtype, storage, dims)
                                                                : follow(array, storage, situation);
  reshape(x, dims);
  x.array = &array;
  return x;
}

}  // namespace layoutfuzz::lowering
