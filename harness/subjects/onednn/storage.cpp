#include "harness/subjects/onednn/storage.hpp"

#include <cstring>
#include <utility>

#include <layoutfuzz/harness/guards.hpp>

namespace layoutfuzz::subjects {

Storage::Storage(core::DType type, core::Layout own_layout)
    : dtype(type), layout(std::move(own_layout)), allocated(bytes_for(dtype, layout.span())) {
  data = guarded_buffer(allocated);
  if (layout.is_padded()) std::memset(data.get(), 0, allocated);
}

void Storage::fill(std::span<const double> values) const {
  if (values.empty()) return;
  // The offsets of the dims so far, each followed by those that the next dim adds to it.
  Shape offsets(values.size());
  Index known = 1;
  for (std::size_t axis = layout.dims.size(); axis-- > 0; known *= layout.dims[axis]) {
    for (Index index = 1; index < layout.dims[axis]; ++index) {
      const Index step = layout.offset(axis, index);
      for (Index inner = 0; inner < known; ++inner) offsets[index * known + inner] = offsets[inner] + step;
    }
  }
  core::store(dtype, data.get(), offsets, values.data());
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
