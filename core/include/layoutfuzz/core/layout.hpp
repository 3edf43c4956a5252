#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <layoutfuzz/core/shape.hpp>

namespace layoutfuzz::core {

/// `size` consecutive indices of `axis`, stored together.
struct Block {
  int axis = 0;
  Index size = 1;

  bool operator==(const Block&) const = default;
};

/// Whether elements with these strides follow each other in row-major order.
bool are_row_major(const Shape& dims, const Shape& strides);

/// Where each element of `dims` lies in a buffer, as oneDNN describes it.
struct Layout {
  Shape dims;
  Shape strides;              ///< in elements, from one block of an axis to the next
  std::vector<Block> blocks;  ///< the outermost first
  std::string tag;            ///< as in "aBcd8b"; empty for a layout that was given by its strides

  static Layout row_major(const Shape& dims);

  /// `tag` has one letter for each dim, as oneDNN writes it. Throws if it is malformed or of another rank.
  static Layout from_tag(std::string_view tag, const Shape& dims);

  /// The product of the blocks of an axis.
  Index block_of(std::size_t axis) const;

  /// What index `index` of `axis` adds to an element's offset.
  Index offset(std::size_t axis, Index index) const;

  /// The elements from the first to the last, gaps and padding included.
  Index span() const;

  bool is_padded() const;
  bool is_row_major() const { return blocks.empty() && are_row_major(dims, strides); }

  /// Whether every element has the same offset in both. Strides that are never taken do not count.
  bool matches(const Layout& other) const;

  /// This layout under a tag, which is `preferred` if that fits. Nothing if it has gaps or repeats.
  std::optional<Layout> tagged(std::string_view preferred = {}) const;

  bool operator==(const Layout&) const = default;
};

}  // namespace layoutfuzz::core
