#include <cstring>

#include <layoutfuzz/core/faults.hpp>
#include <layoutfuzz/core/onednn/cache.hpp>
#include <layoutfuzz/core/transfer.hpp>
#include <layoutfuzz/core/walk.hpp>
#include <layoutfuzz/core/workarounds.hpp>

namespace layoutfuzz::core {
namespace {

// Below this many elements, a loop is done before oneDNN has built a reorder.
constexpr Index least_for_reorder = 4096;

// The physical offsets of a region's elements.
class Cursor {
 public:
  explicit Cursor(const Region& region) : region_(region), walk_(walked(region)) {}

  Index next() { return region_.view ? physical(region_.start + walk_.next()) : walk_.next(); }

 private:
  static Layout walked(const Region& region) {
    const Layout& layout = region.memory.layout;
    return region.view ? *region.view : layout.is_row_major() ? Layout{{count(layout.dims)}, {1}} : layout;
  }

  Index physical(Index logical) const {
    const Layout& layout = region_.memory.layout;
    Index offset = 0;
    for (std::size_t axis = layout.dims.size(); axis-- > 0;) {
      offset += layout.offset(axis, logical % layout.dims[axis]);
      logical /= layout.dims[axis];
    }
    return offset;
  }

  const Region& region_;
  Walk walk_;
};

bool reorder(Memory from, Memory to) {
  // Row-major elements can take any dims.
  if (to.layout.is_row_major()) to.layout = Layout::row_major(from.layout.dims);
  if (from.layout.is_row_major()) from.layout = Layout::row_major(to.layout.dims);
  if (from.layout.dims != to.layout.dims) return false;
  const onednn::Problem problem = onednn::reorder_problem(onednn::Desc::of(from), onednn::Desc::of(to));
  const auto primitive = onednn::cached_primitive(problem);
  if (!primitive || is_known_bad(problem, *primitive)) return false;
  primitive->execute({from.data}, to.data, onednn::Purpose::staging);
  return true;
}

}  // namespace

Memory Memory::allocate(Layout layout, DType dtype) {
  Memory memory{nullptr, dtype, std::move(layout)};
  const bool padded = memory.layout.is_padded();
  const std::size_t bytes =
      padded && faulty(Fault::padded_size) ? count(memory.layout.dims) * size_of(dtype) : memory.bytes();
  memory.owner = core::allocate(bytes);
  memory.data = memory.owner.get();
  if (padded) std::memset(memory.data, 0, bytes);
  return memory;
}

void transfer(const Region& from, const Region& to, Transfer mode) {
  const Memory &source = from.memory, &target = to.memory;
  const Index size = count(from.view ? from.view->dims : source.layout.dims);
  const bool replaces = mode == Transfer::replace;
  if (replaces && size >= least_for_reorder && !from.view && !to.view && reorder(source, target)) return;

  Cursor in(from), out(to);
  const std::size_t width = size_of(source.dtype);
  for (Index i = 0; i < size; ++i) {
    const Index there = out.next();
    if (replaces && source.dtype == target.dtype) {
      std::memcpy(target.data + there * width, source.data + in.next() * width, width);
    } else {
      const double value = load(source.dtype, source.data, in.next());
      store(target.dtype, target.data, there,
            replaces ? value : value + load(target.dtype, target.data, there));
    }
  }
}

}  // namespace layoutfuzz::core
