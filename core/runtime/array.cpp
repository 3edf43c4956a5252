#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include <layoutfuzz/core/array.hpp>

#include "core/faults/faults.hpp"
#include "core/runtime/locate.hpp"
#include "core/runtime/storage.hpp"
#include "core/runtime/transfer.hpp"

namespace layoutfuzz::core {
namespace {

Layout checked_layout(std::string_view operation, std::string_view tag, const Shape& dims) {
  check_shape(operation, dims);
  return tag.empty() ? Layout::row_major(dims) : Layout::from_tag(tag, dims);
}

View whole_view(std::shared_ptr<Storage> storage, const Shape& shape) {
  const int generation = storage->generation;
  const DType dtype = storage->memory.dtype;
  return {std::move(storage), generation, dtype, shape, Layout::row_major(shape).strides};
}

// Doubles in row-major order, seen as memory.
Memory borrowed(const double* values, const Shape& shape) {
  return {reinterpret_cast<std::byte*>(const_cast<double*>(values)), DType::f64, Layout::row_major(shape)};
}

// Whether an element may come twice, since a stride does not step past all that the smaller ones reach.
bool may_repeat_elements(const View& view) {
  std::vector<std::pair<Index, Index>> axes;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1) axes.emplace_back(view.strides[axis], view.shape[axis]);
  }
  std::sort(axes.begin(), axes.end());
  Index reach = 0;
  for (const auto& [stride, length] : axes) {
    if (stride <= reach) return count(view.shape) > 0;
    reach += stride * (length - 1);
  }
  return false;
}

}  // namespace

Storage::Storage(Memory first)
    : capacity(bytes_for(first.dtype, count(first.layout.dims))), first_dtype(first.dtype) {
  adopt(std::move(first));
}

void Storage::adopt(Memory other) {
  memory = std::move(other);
  allocated = memory.bytes();
}

void Storage::will_change() {
  // No lock: a thread that writes a storage has it to itself.
  ++version;
  extremes.clear();
  if (packed.empty() || faulty(Fault::stale_packed_weights)) return;
  packed.clear();
}

Storage& storage_of(const Array& x) {
  Storage& storage = *x.view().storage;
  if (storage.slot) {
    throw Error("array", "the handle of shape " + to_string(x.shape()) +
                             " stands for an array of a graph, and only the graph's trace can take it");
  }
  return storage;
}

Layout layout_for_storage(const Array& x, std::string_view tag, const Shape& dims) {
  Layout layout = checked_layout("relayout", tag, dims);
  if (count(dims) != count(x.storage_layout().dims)) {
    throw Error("relayout", to_string(dims) + " does not have the count of the storage, " +
                                to_string(x.storage_layout().dims));
  }
  return layout;
}

Array array_over(Memory memory, const Shape& shape) {
  return Array(whole_view(std::make_shared<Storage>(std::move(memory)), shape));
}

bool is_whole(const Array& x) { return x.size() == count(x.storage_layout().dims) && x.is_contiguous(); }

bool is_bitcast(const Array& x) { return x.dtype() != x.view().storage->memory.dtype; }

std::optional<Array> reshaped(const Array& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  View view = x.view();
  view.shape = shape;
  view.strides.assign(shape.size(), 1);
  if (x.size() == 0) return Array(std::move(view));
  // From the innermost on, each new axis takes its length out of a run of evenly spaced elements.
  std::size_t old_axis = x.rank();
  Index run = 1;
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      const Index length = x.shape()[--old_axis];
      if (run == 1) stride = x.view().strides[old_axis];
      if (length > 1 && x.view().strides[old_axis] != stride * run) return std::nullopt;
      run *= length;
    }
    view.strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return Array(std::move(view));
}

Array::Array(View view) : view_(std::make_shared<View>(std::move(view))) {}

Array::Array(const Shape& shape, DType dtype, std::string_view layout)
    : Array(array_over(Memory::allocate(checked_layout("array", layout, shape), dtype), shape)) {}

Array Array::from(std::span<const double> values, const Shape& shape, DType dtype, std::string_view layout) {
  Array x(shape, dtype, layout);
  if (std::ssize(values) != x.size()) {
    throw Error("array", std::to_string(values.size()) + " values do not fill shape " + to_string(shape));
  }
  transfer({borrowed(values.data(), shape)}, region_of(x));
  return x;
}

const View& Array::view() const {
  if (view_->generation != view_->storage->generation) {
    throw Error("array",
                "the handle of shape " + to_string(view_->shape) + " ended when its storage was reused");
  }
  return *view_;
}

const Shape& Array::shape() const { return view_->shape; }

DType Array::dtype() const { return view_->dtype; }

const Layout& Array::storage_layout() const { return view().storage->memory.layout; }

bool Array::is_contiguous() const { return size() == 0 || are_row_major(shape(), view().strides); }

bool Array::shares_storage(const Array& other) const { return view().storage == other.view().storage; }

Array Array::slice(Index axis, Index begin, Index end, Index step) const {
  check_axis("slice", shape(), axis);
  if (begin < 0 || begin > end || end > shape()[axis] || step < 1) {
    throw Error("slice", "indices " + std::to_string(begin) + " to " + std::to_string(end) + " by " +
                             std::to_string(step) + " do not lie on axis " + std::to_string(axis) + " of " +
                             to_string(shape()));
  }
  View part = view();
  if (!(part.generation > 0 && begin > 0 && faulty(Fault::reused_view_offset)))
    part.offset += begin * part.strides[axis];
  part.shape[axis] = end == begin ? 0 : (end - begin - 1) / step + 1;
  if (part.shape[axis] > 1) part.strides[axis] *= step;
  return Array(std::move(part));
}

Array Array::at(Index axis, Index index) const {
  check_axis("at", shape(), axis);
  if (index < 0 || index >= shape()[axis]) {
    throw Error("at", "index " + std::to_string(index) + " is not on axis " + std::to_string(axis) + " of " +
                          to_string(shape()));
  }
  View part = slice(axis, index, index + 1).view();
  part.shape.erase(part.shape.begin() + axis);
  part.strides.erase(part.strides.begin() + axis);
  return Array(std::move(part));
}

Array Array::reshape(const Shape& new_shape) const {
  check_shape("reshape", new_shape);
  if (count(new_shape) != size())
    throw Error("reshape", to_string(shape()) + " and " + to_string(new_shape) + " differ in count");
  if (!is_contiguous())
    throw Error("reshape", "the view of shape " + to_string(shape()) + " is not contiguous");
  return *reshaped(*this, new_shape);
}

Array Array::permute(const Shape& order) const {
  Shape axes(rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end())) {
    throw Error("permute", to_string(order) + " is no order of the axes of " + to_string(shape()));
  }
  View turned = view();
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    turned.shape[axis] = shape()[order[axis]];
    turned.strides[axis] = view_->strides[order[axis]];
  }
  return Array(std::move(turned));
}

Array Array::expand(const Shape& new_shape) const {
  check_shape("expand", new_shape);
  check_equal("expand", "the broadcast", broadcast("expand", shape(), new_shape), new_shape);
  View wide = view();
  wide.strides.insert(wide.strides.begin(), new_shape.size() - rank(), 0);
  const Shape narrow = with_rank(shape(), new_shape.size());
  for (std::size_t axis = 0; axis < new_shape.size(); ++axis) {
    if (narrow[axis] != new_shape[axis]) wide.strides[axis] = 0;
  }
  wide.shape = new_shape;
  wide.read_only = true;
  return Array(std::move(wide));
}

Array Array::unfold(Index axis, Index length, Index step) const {
  check_axis("unfold", shape(), axis);
  if (length < 0 || length > shape()[axis] || step < 1) {
    throw Error("unfold", "axis " + std::to_string(axis) + " of " + to_string(shape()) +
                              " has no windows of " + std::to_string(length) + " by " + std::to_string(step));
  }
  View windows = view();
  windows.shape[axis] = (shape()[axis] - length) / step + 1;
  windows.shape.push_back(length);
  check_shape("unfold", windows.shape);
  windows.strides.push_back(view_->strides[axis]);
  if (windows.shape[axis] > 1) windows.strides[axis] *= step;
  windows.read_only |= may_repeat_elements(windows);
  return Array(std::move(windows));
}

Array Array::as_strided(const Shape& new_shape, const Shape& strides, Index offset) const {
  check_shape("as_strided", new_shape);
  if (!is_contiguous())
    throw Error("as_strided", "the view of shape " + to_string(shape()) + " is not contiguous");
  if (strides.size() != new_shape.size())
    throw Error("as_strided", "strides " + to_string(strides) + " do not fit shape " + to_string(new_shape));
  View part = view();
  part.shape = new_shape;
  // An axis along which nothing moves keeps a usual stride, whatever was given.
  part.strides = Layout::row_major(new_shape).strides;
  const bool is_empty = count(new_shape) == 0;
  Index room = offset < 0 ? -1 : size() - offset - (is_empty ? 0 : 1);
  for (std::size_t axis = 0; axis < strides.size() && room >= 0; ++axis) {
    const Index steps = is_empty ? 0 : new_shape[axis] - 1;
    room =
        strides[axis] < 0 || (steps > 0 && strides[axis] > room / steps) ? -1 : room - steps * strides[axis];
    if (steps > 0) part.strides[axis] = strides[axis];
  }
  if (room < 0) {
    throw Error("as_strided", to_string(new_shape) + " at strides " + to_string(strides) + " and offset " +
                                  std::to_string(offset) + " does not lie inside " + to_string(shape()));
  }
  part.offset += offset;
  part.read_only |= may_repeat_elements(part);
  return Array(std::move(part));
}

Array Array::bitcast(DType new_dtype) const {
  if (bytes_for(new_dtype, 2) != bytes_for(dtype(), 2)) {
    throw Error("bitcast", std::string(name_of(dtype())) + " and " + std::string(name_of(new_dtype)) +
                               " differ in width");
  }
  View other = view();
  other.dtype = new_dtype;
  return Array(std::move(other));
}

Array Array::reuse(const Shape& new_shape, DType new_dtype) const {
  Layout layout = checked_layout("reuse", {}, new_shape);
  Storage& storage = storage_of(*this);
  const std::size_t bytes = bytes_for(new_dtype, count(new_shape));
  if (bytes > storage.capacity) {
    throw Error("reuse", to_string(new_shape) + " of " + std::string(name_of(new_dtype)) + " needs " +
                             std::to_string(bytes) + " bytes, but the storage has " +
                             std::to_string(storage.capacity));
  }
  Memory& memory = storage.memory;
  // A relayout may have moved the storage to a buffer that fits only the shape it had then.
  if (bytes > storage.allocated || reinterpret_cast<std::uintptr_t>(memory.data) % size_of(new_dtype) != 0) {
    storage.adopt(Memory::allocate(layout, new_dtype));
  }
  storage.will_change();
  const bool layout_fits = count(memory.layout.dims) == count(new_shape) && memory.dtype == new_dtype;
  if (!(layout_fits && !memory.layout.is_row_major() && faulty(Fault::reuse_keeps_layout)))
    memory.layout = std::move(layout);
  memory.dtype = new_dtype;
  ++storage.generation;
  return Array(whole_view(view_->storage, new_shape));
}

void Array::relayout(std::string_view tag, const Shape& dims) const {
  Storage& storage = storage_of(*this);
  Memory moved = Memory::allocate(layout_for_storage(*this, tag, dims), storage.memory.dtype);
  if (storage.generation > 0 && moved.layout.is_padded() && faulty(Fault::dirty_padding)) {
    std::memcpy(moved.data, storage.memory.data, std::min(moved.bytes(), storage.allocated));
  }
  transfer({storage.memory}, {moved}, Transfer::keep_bits);
  storage.adopt(std::move(moved));
}

std::vector<double> Array::read() const {
  storage_of(*this);
  const Array source =
      is_view_of_blocked(*this) && faulty(Fault::read_blocked_view) ? mistake::at_start(*this) : *this;
  std::vector<double> values(size());
  transfer(region_of(source), {borrowed(values.data(), shape())});
  return values;
}

}  // namespace layoutfuzz::core
