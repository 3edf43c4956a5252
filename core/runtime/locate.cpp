#include "core/runtime/locate.hpp"

#include <array>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

using Coordinates = std::array<Index, max_rank>;

// Finds the axis of `layout` that each axis of `view` runs along, and gives the view's own layout.
// `first` holds the coordinates of the view's first element.
std::optional<Layout> trace_axes(const View& view, const Layout& layout, const Coordinates& first) {
  const std::size_t rank = layout.dims.size();
  Coordinates logical{};
  for (std::size_t axis = rank; axis-- > 0;)
    logical[axis] = axis + 1 == rank ? 1 : logical[axis + 1] * layout.dims[axis + 1];
  Layout traced{view.shape, Shape(view.shape.size(), 1), layout.blocks};
  std::array<int, max_rank> traced_by{};
  traced_by.fill(-1);
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const Index length = view.shape[axis];
    const Index stride = view.strides[axis];
    if (length == 1) continue;
    std::size_t along = 0;
    while (along < rank && (logical[along] > stride || layout.dims[along] == 1)) ++along;
    if (along == rank || stride % logical[along] != 0 || traced_by[along] >= 0) return std::nullopt;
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

// The address of the element at offset `start` of a storage's buffer. Half a byte has none.
std::optional<std::byte*> address(const Storage& storage, Index start) {
  DType type = storage.memory.dtype;
  if (start > 0 && size_of(type) != size_of(storage.first_dtype) && faulty(Fault::reused_view_dtype))
    type = storage.first_dtype;
  if (has_four_bits(type) && start % 2 != 0 && !faulty(Fault::odd_nibble_offset)) return std::nullopt;
  return storage.memory.data + bytes_for(type, has_four_bits(type) ? start / 2 * 2 : start);
}

struct Place {
  std::byte* data;
  Layout layout;  // without a tag
};

std::optional<Place> place_at(const Storage& storage, Index start, Layout layout) {
  const std::optional<std::byte*> data = address(storage, start);
  return data ? std::optional(Place{*data, std::move(layout)}) : std::nullopt;
}

// The whole storage, as elements of the type of `x`.
Memory storage_as_seen_by(const Array& x) {
  Memory all = x.view().storage->memory;
  all.dtype = x.dtype();
  return all;
}

// A kernel may leave -0 in the padding, which is no zero in another type. So only the storage's own type
// ever meets the padding.
bool must_avoid_padding(const Array& x) { return is_bitcast(x) && x.storage_layout().is_padded(); }

// Where a view that is not empty lies.
std::optional<Place> place_of(const Array& x) {
  const View& view = x.view();
  const Layout& layout = view.storage->memory.layout;
  const bool whole = is_whole(x);
  if (whole && layout.dims == view.shape)
    return Place{view.storage->memory.data, {layout.dims, layout.strides, layout.blocks}};
  if (layout.is_row_major() || (whole && faulty(Fault::layout_dims_differ)))
    return place_at(*view.storage, view.offset, {view.shape, view.strides});

  Coordinates first{};
  Index start = 0;
  Index rest = view.offset;
  for (std::size_t axis = layout.dims.size(); axis-- > 0;) {
    first[axis] = rest % layout.dims[axis];
    rest /= layout.dims[axis];
    if (first[axis] > 0) start += layout.offset(axis, first[axis]);
  }
  std::optional<Layout> own = trace_axes(view, layout, first);
  if (!own) return std::nullopt;
  return place_at(*view.storage, start, std::move(*own));
}

}  // namespace

std::optional<Memory> locate(const Array& x) {
  const Memory& all = x.view().storage->memory;
  if (x.size() == 0) return Memory{all.data, x.dtype(), Layout::row_major(x.shape()), all.owner};
  if (must_avoid_padding(x)) return std::nullopt;
  if (all.layout.dims == x.shape() && x.is_contiguous()) return storage_as_seen_by(x);
  std::optional<Place> place = place_of(x);
  if (!place) return std::nullopt;
  std::optional<Layout> tagged =
      place->layout.tagged(all.layout.dims.size() == x.rank() ? std::string_view(all.layout.tag) : "");
  return Memory{place->data, x.dtype(), std::move(tagged ? *tagged : place->layout), all.owner};
}

std::optional<std::byte*> locate_as(const Array& x, const Layout& layout) {
  const View& view = x.view();
  const Memory& all = view.storage->memory;
  if (count(view.shape) == 0) return all.data;
  if (must_avoid_padding(x)) return std::nullopt;
  if (are_row_major(view.shape, view.strides)) {
    if (all.layout.matches(layout)) return all.data;
    if (all.layout.is_row_major() && layout.is_row_major()) return address(*view.storage, view.offset);
  }
  const std::optional<Array> seen = reshaped(x, layout.dims);
  const std::optional<Place> place = seen ? place_of(*seen) : std::nullopt;
  return place && place->layout.matches(layout) ? std::optional(place->data) : std::nullopt;
}

Region region_of(const Array& x) {
  if (auto memory = locate(x)) return {std::move(*memory)};
  const View& view = x.view();
  if (is_whole(x) && !must_avoid_padding(x)) return {storage_as_seen_by(x)};
  return {storage_as_seen_by(x), Layout{view.shape, view.strides}, view.offset};
}

bool is_blocked(const Array& x) { return !x.storage_layout().blocks.empty(); }

bool is_view_of_blocked(const Array& x) { return is_blocked(x) && !is_whole(x); }

}  // namespace layoutfuzz::core
