#include "harness/subjects/onednn/storage.hpp"

#include <cstring>
#include <utility>

#include <layoutfuzz/harness/guards.hpp>

namespace layoutfuzz::subjects {
namespace {

// What the axes from `first` to before `end` add to an offset, in their row-major order. None may be empty.
Shape offsets_of(const core::Layout& layout, std::size_t first, std::size_t end) {
  Index all = 1, known = 1;
  for (std::size_t axis = first; axis < end; ++axis) all *= layout.dims[axis];
  // The offsets of the dims so far, each followed by those that the next dim adds to it.
  Shape offsets(all);
  for (std::size_t axis = end; axis-- > first; known *= layout.dims[axis]) {
    for (Index index = 1; index < layout.dims[axis]; ++index) {
      const Index step = layout.offset(axis, index);
      for (Index inner = 0; inner < known; ++inner) offsets[index * known + inner] = offsets[inner] + step;
    }
  }
  return offsets;
}

}  // namespace

Storage::Storage(core::DType type, core::Layout own_layout)
    : dtype(type), layout(std::move(own_layout)), allocated(bytes_for(dtype, layout.span())) {
  data = guarded_buffer(allocated);
  if (layout.is_padded()) std::memset(data.get(), 0, allocated);
}

void Storage::fill(std::span<const double> values) const {
  if (!values.empty())
    core::store(dtype, data.get(), offsets_of(layout, 0, layout.dims.size()), values.data());
}

void fill_from_palette(std::byte* data, core::DType dtype, const core::Layout& layout,
                       const PaletteArray& contents) {
  std::vector<std::byte> numbers(bytes_for(dtype, std::ssize(contents.numbers)));
  for (Index i = 0; i < std::ssize(contents.numbers); ++i)
    core::store(dtype, numbers.data(), i, contents.numbers[i]);
  const std::size_t middle = middle_axis(layout.dims);
  const Shape rows = offsets_of(layout, 0, middle), columns = offsets_of(layout, middle, layout.dims.size());
  std::array<Index, tile_length> from, to;
  for_each_tile(std::ssize(rows), std::ssize(columns), [&](Index row, Index first, Index end) {
    const std::uint8_t* codes = &contents.codes[row * columns.size() + first];
    const Index start = rows[row], length = end - first;
    for (Index i = 0; i < length; ++i) {
      from[i] = codes[i];
      to[i] = start + columns[first + i];
    }
    core::copy_bits(dtype, numbers.data(), std::span(from).first(length), data, std::span(to).first(length));
  });
}

void Storage::grow_to(std::size_t bytes) {
  if (bytes <= allocated) return;
  const std::shared_ptr<std::byte> earlier = std::exchange(data, guarded_buffer(bytes));
  std::memcpy(data.get(), earlier.get(), std::exchange(allocated, bytes));
}

void Storage::reuse(core::DType type, const Shape& shape) {
  const std::size_t width = core::size_of(type);
  if (bytes_for(type, count(shape)) > allocated ||
      reinterpret_cast<std::uintptr_t>(data.get()) % width != 0) {
    *this = {type, core::Layout::row_major(shape)};
  } else {
    dtype = type;
    layout = core::Layout::row_major(shape);
  }
}

}  // namespace layoutfuzz::subjects
