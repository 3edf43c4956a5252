#include <algorithm>

#include <layoutfuzz/core/walk.hpp>

namespace layoutfuzz::core {

void Walk::start_run() {
  const Shape& dims = layout_.dims;
  std::size_t end = dims.size();
  while (end > 0 && dims[end - 1] == 1) --end;
  offset_ = first_;
  left_ = 1;
  if (end == 0) return;

  const std::size_t last = end - 1;
  left_ = dims[last] - index_[last];
  stride_ = layout_.offset(last, 1);
  // Along a blocked axis, a run ends with its innermost block.
  const auto inner = std::find_if(layout_.blocks.rbegin(), layout_.blocks.rend(),
                                  [&](const Block& block) { return block.axis == static_cast<int>(last); });
  if (inner != layout_.blocks.rend()) left_ = std::min(left_, inner->size);

  for (std::size_t axis = end; axis-- > 0;) {
    index_[axis] += axis == last ? left_ : 1;
    if (index_[axis] == dims[axis]) index_[axis] = 0;
    const Index part = index_[axis] == 0 ? 0 : layout_.offset(axis, index_[axis]);
    first_ += part - std::exchange(part_[axis], part);
    if (index_[axis] != 0) break;
  }
}

}  // namespace layoutfuzz::core
