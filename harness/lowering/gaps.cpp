// Offsets past 32 bits, on operands of any size. Only gaps that an operand has are widened, so a kernel that
// cannot take gaps fails alike without this.
#include <algorithm>

#include "harness/lowering/lower.hpp"

namespace layoutfuzz::lowering {
namespace {

// Each row takes a mapping of its own, and all of them the address space.
constexpr Index most_rows = 1024, most_span_bits = 40;

// Strides grow by a multiple of this, which keeps every alignment.
constexpr Index stride_unit = 4096;

void widen(Described& x, Index bits, const Situation& situation) {
  if (x.array == nullptr || count(x.desc.dims) == 0) return;
  core::Layout layout = situation.place(x.desc).layout;
  if (!layout.blocks.empty() || layout.span() == count(layout.dims)) return;
  std::size_t outermost = 0;
  const auto stride_of = [&](std::size_t axis) { return layout.dims[axis] > 1 ? layout.strides[axis] : 0; };
  for (std::size_t axis = 1; axis < layout.dims.size(); ++axis) {
    if (stride_of(axis) > stride_of(outermost)) outermost = axis;
  }
  const Index rows = layout.dims[outermost], stride = layout.strides[outermost],
              length = layout.span() - (rows - 1) * stride;
  if (rows > most_rows || length > stride || (has_four_bits(x.desc.dtype) && stride % 2 != 0))
    throw Unrunnable{"span= needs at most 1024 rows, each in bytes of its own"};
  const Index far = stride + ((Index{1} << bits) / (rows - 1) + stride_unit - 1) / stride_unit * stride_unit;
  for (std::size_t axis = 0; axis < layout.dims.size(); ++axis) {
    if (layout.strides[axis] >= stride) layout.strides[axis] = axis == outermost ? far : far * rows;
  }
  layout.tag.clear();
  x = by_strides(std::move(x), situation);
  const core::DType type = x.desc.dtype;
  x.desc = dnn::Desc::of(type, layout);
  x.rows = {static_cast<std::size_t>(rows), bytes_for(type, length), bytes_for(type, stride),
            bytes_for(type, far)};
}

}  // namespace

void widen_gaps(Plan& plan, Index bits, const Situation& situation) {
  if (bits == 0) return;
  dnn::Problem& problem = plan.problem;
  for (std::size_t i = 0; i < plan.operands.size(); ++i) {
    Described& x = plan.operands[i];
    widen(x, std::min(bits, most_span_bits), situation);
    if (x.rows.count == 0) continue;
    // Either may be as large as the gaps.
    if (problem.recipe.kind->is_pattern || problem.recipe.mode("scratchpad") == "library")
      throw Unrunnable{"span= cannot go with memory that oneDNN allocates"};
    dnn::Desc& told =
        (i < problem.inputs.size() ? problem.inputs[i] : problem.outputs[i - problem.inputs.size()]).desc;
    if (!told.is_open()) told = x.desc;
  }
}

}  // namespace layoutfuzz::lowering
