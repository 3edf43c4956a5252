#include <utility>

#include <layoutfuzz/core/execute.hpp>
#include <layoutfuzz/core/locate.hpp>
#include <layoutfuzz/core/storage.hpp>

namespace layoutfuzz::core {

Output::Output(const Array& existing, Request request)
    : shape_(existing.shape()), dtype_(existing.dtype()), request_(request), array_(existing) {}

Output::Output(Shape shape, DType dtype, std::optional<Layout> layout)
    : shape_(std::move(shape)), dtype_(dtype) {
  if (layout) settle(*layout);
}

const Array& Output::settle(const Layout& layout) {
  if (!array_) array_ = array_over(Memory::allocate(layout, dtype_), shape_);
  return *array_;
}

bool Output::endangers(const Memory& input, bool elementwise) const {
  if (!array_ || input.owner != array_->view().storage->memory.owner) return false;
  const std::optional<Array> seen =
      count(input.layout.dims) == array_->size() ? reshaped(*array_, input.layout.dims) : array_;
  const std::optional<Memory> own = locate(seen.value_or(*array_));
  return !own || (own->overlaps(input) && !(elementwise && own->is(input)));
}

}  // namespace layoutfuzz::core
