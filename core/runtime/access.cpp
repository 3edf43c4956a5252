#include <utility>

#include <layoutfuzz/core/access.hpp>

#include "core/faults/faults.hpp"
#include "core/onednn/desc.hpp"
#include "core/runtime/locate.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

// Where `x` starts, if it lies in memory of this layout and type.
std::optional<std::byte*> in_form(const Array& x, const Layout& layout, DType dtype) {
  storage_of(x);
  if (x.size() != count(layout.dims)) {
    throw Error("access",
                "a layout of " + to_string(layout.dims) + " does not fit shape " + to_string(x.shape()));
  }
  return x.dtype() == dtype ? locate_as(x, layout) : std::nullopt;
}

}  // namespace

void check_writable(const Array& x) {
  if (x.view().read_only) throw Error("write", "the view of shape " + to_string(x.shape()) + " is read-only");
}

Layout natural_layout(const Array& x) {
  std::optional<Memory> memory = locate(x);
  if (memory && onednn::can_describe(memory->layout)) return std::move(memory->layout);
  return Layout::row_major(x.shape());
}

Buffer read_bytes(const Array& x, const Layout& layout, DType dtype) {
  if (const auto own = in_form(x, layout, dtype)) return {x.view().storage->memory.owner, *own};
  Region copy{Memory::allocate(layout, dtype)};
  transfer(region_of(x), copy);
  return std::move(copy.memory.owner);
}

Memory read_access(const Array& x, const Layout& layout, DType dtype) {
  const Buffer bytes = read_bytes(x, layout, dtype);
  return {bytes.get(), dtype, layout, bytes};
}

WriteAccess::WriteAccess(Array out, const Layout& layout, DType dtype, Options options)
    : out_(std::move(out)), request_(options.request) {
  check_writable(out_);
  const std::optional<std::byte*> own = in_form(out_, layout, dtype);
  // A kernel writes whole bytes, and half of one may lie outside a view.
  const bool shares_bytes = has_four_bits(dtype) && !is_whole(out_);
  direct_ =
      own && !options.apart && !shares_bytes && (request_ == Request::write || request_ == Request::inplace);
  const Memory& all = out_.view().storage->memory;
  if (!direct_) {
    memory_ = Memory::allocate(layout, dtype);
  } else if (dtype != all.dtype || layout.tag.empty() || layout.tag != all.layout.tag ||
             layout.dims != all.layout.dims) {
    memory_ = Memory{*own, dtype, layout, all.owner};
  }
  if (options.preload && !direct_) transfer(region_of(out_), {*memory_});
}

const Memory& WriteAccess::memory() const { return memory_ ? *memory_ : out_.view().storage->memory; }

void WriteAccess::commit() {
  if (request_ == Request::null) return;
  Storage& storage = *out_.view().storage;
  storage.will_change();
  const bool adds = request_ == Request::add;
  if (adds && !memory_->layout.is_row_major() && !is_blocked(out_) &&
      faulty(Fault::accumulate_layout_mismatch)) {
    memory_->layout = Layout::row_major(memory_->layout.dims);
  }
  if (!direct_) transfer({*memory_}, region_of(out_), adds ? Transfer::add : Transfer::replace);
  if (is_view_of_blocked(out_) && faulty(Fault::view_write_drops_layout)) {
    storage.memory.layout = Layout::row_major(storage.memory.layout.dims);
  }
}

}  // namespace layoutfuzz::core
