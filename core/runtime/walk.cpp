#include "core/runtime/walk.hpp"

#include <algorithm>

namespace layoutfuzz::core {
namespace {

// Indices of an axis are evenly spaced within its innermost block, or all along it if it has none.
Index even_stretch(const Layout& layout, std::size_t axis) {
  const auto inner = std::find_if(layout.blocks.rbegin(), layout.blocks.rend(),
                                  [&](const Block& block) { return block.axis == static_cast<int>(axis); });
  return inner != layout.blocks.rend() ? inner->size : layout.dims[axis];
}

}  // namespace

Layout merged(Layout layout) {
  auto& [dims, strides, blocks, tag] = layout;
  std::size_t kept = 0;
  bool may_grow = false;  // the last axis that was kept has no blocks
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const bool plain = layout.block_of(axis) == 1;
    if (plain && dims[axis] == 1) continue;
    if (plain && may_grow && strides[kept - 1] == strides[axis] * dims[axis]) {
      dims[kept - 1] *= dims[axis];
    } else {
      for (Block& block : blocks) {
        if (block.axis == static_cast<int>(axis)) block.axis = static_cast<int>(kept);
      }
      dims[kept++] = dims[axis];
    }
    strides[kept - 1] = strides[axis];
    may_grow = plain;
  }
  dims.resize(std::max<std::size_t>(kept, 1), 1);
  strides.resize(dims.size());
  tag.clear();
  return layout;
}

Run offsets_at(const Layout& layout, Run positions) {
  Run run{0, 0, positions.stride == 0 ? positions.length : 1};
  Index rest = positions.offset;
  Index step = positions.stride;  // along `axis`, or 0 once it is known to be along none that is left
  for (std::size_t axis = layout.dims.size(); axis-- > 0;) {
    const Index dim = layout.dims[axis], index = rest % dim;
    run.offset += layout.offset(axis, index);
    if (step > 0 && step < dim) {
      const Index stretch = even_stretch(layout, axis);
      const Index room = std::min(dim - index, stretch - index % stretch);
      run.stride = step * layout.offset(axis, 1);
      run.length = std::min(positions.length, (room - 1) / step + 1);
    }
    rest /= dim;
    step = step % dim == 0 ? step / dim : 0;
  }
  return run;
}

Walk::Walk(Layout layout)
    : layout_(merged(std::move(layout))),
      stride_(layout_.offset(layout_.dims.size() - 1, 1)),
      longest_(even_stretch(layout_, layout_.dims.size() - 1)) {}

Walk Walk::broadcasting(const Shape& from, const Shape& to) {
  Layout layout = Layout::row_major(with_rank(from, to.size()));
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (layout.dims[axis] != to[axis]) layout.strides[axis] = 0;
  }
  layout.dims = to;
  return Walk(std::move(layout));
}

Run Walk::next_run() {
  const Shape& dims = layout_.dims;
  const std::size_t last = dims.size() - 1;
  const Run run{first_, stride_, std::min(dims[last] - index_[last], longest_)};
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    index_[axis] += axis == last ? run.length : 1;
    if (index_[axis] == dims[axis]) index_[axis] = 0;
    const Index part = index_[axis] == 0 ? 0 : layout_.offset(axis, index_[axis]);
    first_ += part - std::exchange(part_[axis], part);
    if (index_[axis] != 0) break;
  }
  return run;
}

}  // namespace layoutfuzz::core
