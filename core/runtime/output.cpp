#include <utility>

#include "core/runtime/execute.hpp"
#include "core/runtime/locate.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {

Output::Output(const Array& existing, Request request)
    : dtype_(existing.dtype()), request_(request), array_(existing) {}

Output::Output(Shape shape, DType dtype, std::optional<Layout> layout)
    : shape_(std::move(shape)), dtype_(dtype) {
  if (layout) settle(*layout);
}

const Array& Output::settle(const Layout& layout) {
  if (!array_) array_ = array_over(Memory::allocate(layout, dtype_), shape_);
  return *array_;
}

bool Output::endangers(const Buffer& bytes, const Layout& layout, DType dtype, bool elementwise) const {
  if (!array_ || !same_owner(bytes, array_->view().storage->memory.owner)) return false;
  const bool fits = count(layout.dims) == array_->size();
  if (elementwise && fits && dtype == dtype_ && locate_as(*array_, layout) == bytes.get()) return false;
  const std::optional<Array> seen = fits ? reshaped(*array_, layout.dims) : array_;
  const std::optional<Memory> own = locate(seen.value_or(*array_));
  return !own || own->overlaps({bytes.get(), dtype, layout});
}

}  // namespace layoutfuzz::core
