#include "core/runtime/transfer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/runtime/cache.hpp"
#include "core/runtime/ranges.hpp"
#include "core/runtime/walk.hpp"
#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {
namespace {

// Below this many elements, a loop is done before oneDNN has built a reorder.
constexpr Index least_for_reorder = 4096;

// The elements that go through each step of a transfer together.
constexpr Index batch = 256;

// The physical offsets of a region's elements.
class Cursor {
 public:
  explicit Cursor(const Region& region)
      : walk_(region.view ? *region.view : region.memory.layout), start_(region.start) {
    if (region.view) storage_ = merged(region.memory.layout);
  }

  std::span<const Index> next(Index size) {
    for (Index done = 0; done < size;) {
      if (run_.length == 0) run_ = next_run();
      const Run part = take(run_, std::min(run_.length, size - done));
      for (Index i = 0; i < part.length; ++i) offsets_[done + i] = part.offset + i * part.stride;
      done += part.length;
    }
    return std::span(offsets_).first(size);
  }

 private:
  static Run take(Run& run, Index length) {
    run.length -= length;
    return {std::exchange(run.offset, run.offset + length * run.stride), run.stride, length};
  }

  Run next_run() {
    if (!storage_) return walk_.next_run();
    if (positions_.length == 0) {
      positions_ = walk_.next_run();
      positions_.offset += start_;
    }
    const Run run = offsets_at(*storage_, positions_);
    take(positions_, run.length);
    return run;
  }

  Walk walk_;
  Index start_;
  std::optional<Layout> storage_;  // if the walk gives logical positions in this
  Run positions_;
  Run run_;
  std::array<Index, batch> offsets_;
};

bool reorder(const Memory& source, const Memory& target) {
  // oneDNN has only loops like ours for the tiny types.
  if (source.dtype == DType::f64 || target.dtype == DType::f64 || is_tiny(source.dtype) ||
      is_tiny(target.dtype))
    return false;
  Memory from = source, to = target;
  // Row-major elements can take any dims.
  if (to.layout.is_row_major()) to.layout = Layout::row_major(from.layout.dims);
  if (from.layout.is_row_major()) from.layout = Layout::row_major(to.layout.dims);
  if (from.layout.dims != to.layout.dims) return false;
  const onednn::Problem problem = onednn::reorder_problem(onednn::Desc::of(from.dtype, from.layout),
                                                          onednn::Desc::of(to.dtype, to.layout));
  const auto primitive = is_unsafe_to_ask(problem) ? nullptr : onednn::cached_primitive(problem);
  if (!primitive || workaround_for(*primitive) || !survives_reorder(source, target.dtype)) return false;
  primitive->execute(std::array<void*, 2>{from.data, to.data}, onednn::Purpose::staging);
  return true;
}

}  // namespace

Memory Memory::allocate(Layout layout, DType dtype) {
  Memory memory{nullptr, dtype, std::move(layout)};
  const bool padded = memory.layout.is_padded();
  const std::size_t bytes =
      padded && faulty(Fault::padded_size) ? bytes_for(dtype, count(memory.layout.dims)) : memory.bytes();
  memory.owner = core::allocate(bytes);
  memory.data = memory.owner.get();
  if (padded) std::memset(memory.data, 0, bytes);
  return memory;
}

void transfer(const Region& from, const Region& to, Transfer mode) {
  const Memory &source = from.memory, &target = to.memory;
  const Index size = count(from.view ? from.view->dims : source.layout.dims);
  const bool replaces = mode != Transfer::add;
  const bool suits_reorder = replaces && size >= least_for_reorder && !from.view && !to.view;
  if (suits_reorder && !(mode == Transfer::keep_bits && has_fragile_bits(source)) && reorder(source, target))
    return;

  Cursor in(from), out(to);
  std::array<double, batch> values, earlier;
  for (Index done = 0; done < size; done += batch) {
    const Index part = std::min(batch, size - done);
    const std::span<const Index> here = in.next(part), there = out.next(part);
    if (replaces && source.dtype == target.dtype) {
      copy_bits(source.dtype, source.data, here, target.data, there);
      continue;
    }
    load(source.dtype, source.data, here, values.data());
    if (!replaces) {
      load(target.dtype, target.data, there, earlier.data());
      for (Index i = 0; i < part; ++i) values[i] += earlier[i];
    }
    store(target.dtype, target.data, there, values.data());
  }
}

}  // namespace layoutfuzz::core
