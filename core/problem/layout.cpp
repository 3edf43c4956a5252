#include <algorithm>
#include <numeric>

#include <layoutfuzz/core/layout.hpp>

namespace layoutfuzz::core {
namespace {

constexpr std::string_view letters = "abcdefghijkl";

Index outer_dim(const Layout& layout, std::size_t axis) {
  const Index block = layout.block_of(axis);
  return block == 1 ? layout.dims[axis] : (layout.dims[axis] + block - 1) / block;
}

Index inner_size(const Layout& layout) {
  Index size = 1;
  for (const Block& block : layout.blocks) size *= block.size;
  return size;
}

std::string spell(const Layout& layout, const std::vector<std::size_t>& order) {
  std::string tag;
  for (const std::size_t axis : order)
    tag += static_cast<char>((layout.block_of(axis) > 1 ? 'A' : 'a') + axis);
  for (const Block& block : layout.blocks) tag += std::to_string(block.size) + letters[block.axis];
  return tag;
}

}  // namespace

Layout Layout::row_major(const Shape& dims) {
  Layout layout{dims, Shape(dims.size()), {}, std::string(letters.substr(0, dims.size()))};
  Index stride = 1;
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    layout.strides[axis] = stride;
    stride *= std::max<Index>(dims[axis], 1);
  }
  return layout;
}

Layout Layout::from_tag(std::string_view tag, const Shape& dims) {
  const auto malformed = [&] {
    return Error("layout", "'" + std::string(tag) + "' is no tag for shape " + to_string(dims));
  };
  const std::string_view axes = letters.substr(0, dims.size());
  const std::string_view order = tag.substr(0, tag.find_first_of("0123456789"));
  Layout layout{dims, Shape(dims.size(), 0), {}, std::string(tag)};
  Index size = 0;
  for (const char symbol : tag.substr(order.size())) {
    if (symbol >= '0' && symbol <= '9' && size < 1000) {
      size = size * 10 + (symbol - '0');
      continue;
    }
    if (size < 2 || axes.find(symbol) == std::string_view::npos || inner_size(layout) > 1 << 16)
      throw malformed();
    layout.blocks.push_back({symbol - 'a', size});
    size = 0;
  }
  if (size != 0 || order.size() != dims.size()) throw malformed();

  Index stride = inner_size(layout);
  for (std::size_t place = order.size(); place-- > 0;) {
    const bool capital = order[place] < 'a';
    const auto axis = static_cast<std::size_t>(order[place] - (capital ? 'A' : 'a'));
    if (axis >= axes.size() || layout.strides[axis] != 0) throw malformed();
    if (capital != (layout.block_of(axis) > 1)) throw malformed();
    layout.strides[axis] = stride;
    stride *= std::max<Index>(outer_dim(layout, axis), 1);
  }
  return layout;
}

Index Layout::block_of(std::size_t axis) const {
  Index size = 1;
  for (const Block& block : blocks) {
    if (block.axis == static_cast<int>(axis)) size *= block.size;
  }
  return size;
}

Index Layout::offset(std::size_t axis, Index index) const {
  Index within = 0;
  Index stride = 1;
  for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
    if (block->axis == static_cast<int>(axis)) {
      within += index % block->size * stride;
      index /= block->size;
    }
    stride *= block->size;
  }
  return index * strides[axis] + within;
}

Index Layout::span() const {
  if (count(dims) == 0) return 0;
  Index size = inner_size(*this);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) size += (outer_dim(*this, axis) - 1) * strides[axis];
  return size;
}

bool Layout::is_padded() const {
  return std::any_of(blocks.begin(), blocks.end(),
                     [&](const Block& block) { return dims[block.axis] % block_of(block.axis) != 0; });
}

bool are_row_major(const Shape& dims, const Shape& strides) {
  Index stride = 1;
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    if (dims[axis] > 1 && strides[axis] != stride) return false;
    stride *= std::max<Index>(dims[axis], 1);
  }
  return true;
}

bool Layout::matches(const Layout& other) const {
  if (dims != other.dims || blocks != other.blocks) return false;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (strides[axis] != other.strides[axis] && outer_dim(*this, axis) > 1) return false;
  }
  return true;
}

std::optional<Layout> Layout::tagged(std::string_view preferred) const {
  const auto under = [&](std::string_view name) {
    Layout candidate = from_tag(name, dims);
    return matches(candidate) ? std::optional(std::move(candidate)) : std::nullopt;
  };
  if (!preferred.empty()) {
    if (auto found = under(preferred)) return found;
  }
  // Dims of 1 fit anywhere, so the usual orders come before the one that the strides suggest.
  std::vector<std::size_t> order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  if (auto found = under(spell(*this, order))) return found;
  if (order.size() > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    if (auto found = under(spell(*this, order))) return found;
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return strides[a] > strides[b]; });
  return under(spell(*this, order));
}

}  // namespace layoutfuzz::core
