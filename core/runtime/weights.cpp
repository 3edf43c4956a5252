#include "core/faults/faults.hpp"
#include "core/runtime/execute.hpp"
#include "core/runtime/storage.hpp"
#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {
namespace {

// Forms that one storage keeps at a time. A network runs its weights through very few kernels.
constexpr std::size_t most_packed_forms = 4;

// Only oneDNN can make a form that is no layout, and it promises to do so from row-major weights.
std::shared_ptr<onednn::Primitive> packer_for(const onednn::MemoryForm& desc) {
  auto packer =
      onednn::Primitive::packer(onednn::Desc::of(desc.dtype, Layout::row_major(desc.dims)), desc).primitive;
  return packer && !workaround_for(*packer) ? packer : nullptr;
}

Buffer pack(const Array& weights, const onednn::MemoryForm& desc) {
  if (desc.layout) return read_bytes(weights, *desc.layout, desc.dtype);
  const Memory plain = read_access(weights, Layout::row_major(desc.dims), desc.dtype);
  const auto packer = packer_for(desc);
  Buffer packed = packer ? packer->pack(plain.data) : nullptr;
  if (packed) mistake::with_packed(desc, packed.get());
  return packed;
}

}  // namespace

bool can_pack(const onednn::MemoryForm& desc) { return packer_for(desc) != nullptr; }

Buffer packed_weights(const Array& weights, const onednn::MemoryForm& desc) {
  const View& view = weights.view();
  Storage& storage = *view.storage;
  const std::lock_guard lock(storage.packed_mutex);
  for (const PackedWeights& packed : storage.packed) {
    if (packed.dtype != view.dtype || packed.offset != view.offset || packed.shape != view.shape ||
        packed.strides != view.strides)
      continue;
    if (onednn::same_form(*packed.desc, desc) || faulty(Fault::packed_weights_other_kernel))
      return packed.buffer;
  }
  Buffer buffer = pack(weights, desc);
  if (buffer && !same_owner(buffer, storage.memory.owner)) {
    if (storage.packed.size() == most_packed_forms) storage.packed.erase(storage.packed.begin());
    storage.packed.push_back({view.dtype, view.shape, view.strides, view.offset,
                              std::make_shared<onednn::MemoryForm>(desc), buffer});
  }
  return buffer;
}

}  // namespace layoutfuzz::core
