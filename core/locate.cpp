#include <layoutfuzz/core/faults.hpp>
#include <layoutfuzz/core/locate.hpp>
#include <layoutfuzz/core/storage.hpp>

namespace layoutfuzz::core {
namespace {

// Finds the axis of `layout` that each axis of `view` runs along, and gives the view's own layout.
// `first` holds the coordinates of the view's first element.
std::optional<Layout> trace_axes(const View& view, const Layout& layout, const Shape& first) {
  const Shape logical = Layout::row_major(layout.dims).strides;
  Layout traced{view.shape, Shape(view.shape.size(), 1), layout.blocks};
  std::vector<int> traced_by(layout.dims.size(), -1);
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const Index length = view.shape[axis];
    const Index stride = view.strides[axis];
    if (length == 1) continue;
    std::size_t along = 0;
    while (along < logical.size() && (logical[along] > stride || layout.dims[along] == 1)) ++along;
    if (along == logical.size() || stride % logical[along] != 0 || traced_by[along] >= 0) return std::nullopt;
    const Index step = stride / logical[along];
    const Index end = first[along] + (length - 1) * step + 1;
    if (end > layout.dims[along]) return std::nullopt;
    // Blocks must be taken whole: the rest of a cut block is neither the view's nor padding.
    const Index block = layout.block_of(along);
    if (block > 1 &&
        (step != 1 || first[along] % block != 0 || (end % block != 0 && end != layout.dims[along])))
      return std::nullopt;
    traced_by[along] = static_cast<int>(axis);
    traced.strides[axis] = layout.strides[along] * step;
  }
  for (Block& block : traced.blocks) {
    block.axis = traced_by[block.axis];
    if (block.axis < 0) return std::nullopt;
  }
  return traced;
}

}  // namespace

std::optional<Memory> locate(const Array& x) {
  const View& view = x.view();
  Memory memory = view.storage->memory;
  if (x.size() == 0) return Memory{memory.data, memory.dtype, Layout::row_major(view.shape), memory.owner};
  const bool whole = is_whole(x);
  if (whole && memory.layout.dims == view.shape) return memory;

  const Layout& layout = view.storage->memory.layout;
  std::optional<Layout> own = Layout{view.shape, view.strides};
  Index start = view.offset;
  if (!layout.is_row_major() && !(whole && faulty(Fault::layout_dims_differ))) {
    Shape first(layout.dims.size());
    start = 0;
    Index rest = view.offset;
    for (std::size_t axis = first.size(); axis-- > 0;) {
      first[axis] = rest % layout.dims[axis];
      rest /= layout.dims[axis];
      start += layout.offset(axis, first[axis]);
    }
    own = trace_axes(view, layout, first);
    if (!own) return std::nullopt;
  }
  std::size_t width = size_of(memory.dtype);
  const std::size_t first_width = size_of(view.storage->first_dtype);
  if (start > 0 && width != first_width && faulty(Fault::reused_view_dtype)) width = first_width;
  memory.data += start * width;
  memory.layout = own->tagged(layout.dims.size() == x.rank() ? layout.tag : "").value_or(*own);
  return memory;
}

Region region_of(const Array& x) {
  if (auto memory = locate(x)) return {std::move(*memory)};
  const View& view = x.view();
  if (is_whole(x)) return {view.storage->memory};
  return {view.storage->memory, Layout{view.shape, view.strides}, view.offset};
}

bool is_blocked(const Array& x) { return !x.storage_layout().blocks.empty(); }

bool is_view_of_blocked(const Array& x) { return is_blocked(x) && !is_whole(x); }

}  // namespace layoutfuzz::core
