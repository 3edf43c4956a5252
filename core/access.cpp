#include <utility>

#include <layoutfuzz/core/access.hpp>
#include <layoutfuzz/core/faults.hpp>
#include <layoutfuzz/core/locate.hpp>
#include <layoutfuzz/core/onednn/desc.hpp>
#include <layoutfuzz/core/storage.hpp>

namespace layoutfuzz::core {
namespace {

// `x` where it lies, if that is memory of this layout and type.
std::optional<Memory> in_form(const Array& x, const Layout& layout, DType dtype) {
  if (x.size() != count(layout.dims)) {
    throw Error("access",
                "a layout of " + to_string(layout.dims) + " does not fit shape " + to_string(x.shape()));
  }
  if (x.dtype() != dtype) return std::nullopt;
  const std::optional<Array> seen = reshaped(x, layout.dims);
  std::optional<Memory> memory = seen ? locate(*seen) : std::nullopt;
  if (!memory || !memory->layout.matches(layout)) return std::nullopt;
  memory->layout = layout;
  return memory;
}

}  // namespace

Layout natural_layout(const Array& x) {
  const std::optional<Memory> memory = locate(x);
  return memory && onednn::can_describe(memory->layout) ? memory->layout : Layout::row_major(x.shape());
}

Memory read_access(const Array& x, const Layout& layout, DType dtype) {
  if (auto memory = in_form(x, layout, dtype)) return std::move(*memory);
  Memory copy = Memory::allocate(layout, dtype);
  transfer(region_of(x), {copy});
  return copy;
}

WriteAccess::WriteAccess(Array out, const Layout& layout, DType dtype, Options options)
    : out_(std::move(out)), request_(options.request) {
  if (out_.view().read_only)
    throw Error("write", "the expanded view of shape " + to_string(out_.shape()) + " is read-only");
  std::optional<Memory> own = in_form(out_, layout, dtype);
  direct_ = own && !options.apart && (request_ == Request::write || request_ == Request::inplace);
  memory_ = direct_ ? std::move(*own) : Memory::allocate(layout, dtype);
  if (options.preload && !direct_) transfer(region_of(out_), {memory_});
}

void WriteAccess::commit() {
  if (request_ == Request::null) return;
  Storage& storage = *out_.view().storage;
  storage.will_change();
  const bool adds = request_ == Request::add;
  if (adds && !memory_.layout.is_row_major() && !is_blocked(out_) &&
      faulty(Fault::accumulate_layout_mismatch)) {
    memory_.layout = Layout::row_major(memory_.layout.dims);
  }
  if (!direct_) transfer({memory_}, region_of(out_), adds ? Transfer::add : Transfer::replace);
  if (is_view_of_blocked(out_) && faulty(Fault::view_write_drops_layout)) {
    storage.memory.layout = Layout::row_major(storage.memory.layout.dims);
  }
}

}  // namespace layoutfuzz::core
