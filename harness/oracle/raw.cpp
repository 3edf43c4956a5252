#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <layoutfuzz/harness/raw.hpp>

#include "harness/language/palette_array.hpp"
#include "harness/oracle/parts.hpp"

namespace layoutfuzz {
namespace {

// Each type has its own copy of the loops that call this, with the decoding inlined.
template <std::size_t Type>
double element_at(const std::byte* data, Index offset) {
  constexpr auto decode = reference::formats[Type].decode;
  constexpr auto bits = static_cast<Index>(reference::formats[Type].bits);
  if constexpr (bits < 8) {
    const std::byte lowered = data[offset * bits >> 3] >> (offset * bits & 7);
    return decode(&lowered);
  } else {
    return decode(data + offset * (bits / 8));
  }
}

// The elements at the offsets that `view` names.
template <std::size_t Type>
std::vector<double> decoded(const std::byte* data, const reference::View& view) {
  std::vector<double> values(count(view.shape));
  double* next = values.data();
  view.for_each([&](Index offset) { *next++ = element_at<Type>(data, offset); });
  return values;
}

constexpr auto decoders = []<std::size_t... Type>(std::index_sequence<Type...>) {
  return std::array{&decoded<Type>...};
}
(std::make_index_sequence<reference::formats.size()>());

// What an index of some padded axes adds to the offset, and to the logical position.
struct Line {
  Index offset;
  Index position;  // so far below zero in the padding that no other brings it back
};

template <std::size_t Type>
bool all_match(const std::byte* data, const std::vector<Line>& rows, const std::vector<Line>& columns,
               const PaletteArray& contents) {
  const double zero = element_at<Type>(std::array<std::byte, 8>().data(), 0);
  bool all = true;
  for_each_tile(std::ssize(rows), std::ssize(columns), [&](Index row, Index first, Index end) {
    const Line start = rows[row];
    bool same = true;
    for (Index column = first; column < end; ++column) {
      const Index position = start.position + columns[column].position;
      same &= element_at<Type>(data, start.offset + columns[column].offset) ==
              (position < 0 ? zero : contents[position]);
    }
    all &= same;
  });
  return all;
}

constexpr auto matchers = []<std::size_t... Type>(std::index_sequence<Type...>) {
  return std::array{&all_match<Type>...};
}
(std::make_index_sequence<reference::formats.size()>());

Index block_size(const Raw& raw, std::size_t axis) {
  Index size = 1;
  for (const Raw::Block& block : raw.blocks) size *= block.axis == static_cast<Index>(axis) ? block.size : 1;
  return size;
}

Shape padded_dims(const Raw& raw) {
  Shape dims = raw.dims;
  for (const Raw::Block& block : raw.blocks) {
    const Index size = block_size(raw, block.axis);
    dims[block.axis] = (raw.dims[block.axis] + size - 1) / size * size;
  }
  return dims;
}

// The padded storage as a plain view, in which each axis is split into its block number and its blocks.
// With `only`, just that axis.
reference::View split_view(const Raw& raw, const Shape& padded, std::optional<Index> only = std::nullopt) {
  if (raw.blocks.empty() && !only) return {raw.dims, raw.strides};
  Shape block_strides(raw.blocks.size(), 1);
  for (std::size_t i = raw.blocks.size(); i-- > 1;)
    block_strides[i - 1] = block_strides[i] * raw.blocks[i].size;
  reference::View view;
  view.shape.reserve(padded.size() + raw.blocks.size());
  view.strides.reserve(padded.size() + raw.blocks.size());
  for (Index axis = only.value_or(0); axis < (only ? *only + 1 : std::ssize(padded)); ++axis) {
    view.shape.push_back(padded[axis] / block_size(raw, axis));
    view.strides.push_back(raw.strides[axis]);
    for (std::size_t i = 0; i < raw.blocks.size(); ++i) {
      if (raw.blocks[i].axis != axis) continue;
      view.shape.push_back(raw.blocks[i].size);
      view.strides.push_back(block_strides[i]);
    }
  }
  return view;
}

// Every element of the padded dims, in their row-major order.
std::vector<double> padded_values(const Raw& raw, const Shape& padded) {
  return decoders[static_cast<std::size_t>(raw.dtype)](raw.data, split_view(raw, padded));
}

reference::View without_padding(const Raw& raw, const Shape& padded) {
  return {raw.dims, reference::View::whole(padded).strides};
}

// The padded axes from `first` to before `end`, as one.
std::vector<Line> lines_of(const Raw& raw, const Shape& padded, Index first, Index end) {
  std::vector<Line> lines{{0, 0}};
  const Shape strides = reference::View::whole(raw.dims).strides;
  for (Index axis = first; axis < end; ++axis) {
    const reference::View along = split_view(raw, padded, axis);
    std::vector<Line> longer;
    longer.reserve(lines.size() * padded[axis]);
    for (const Line& line : lines) {
      Index index = 0;
      along.for_each([&](Index offset) {
        longer.push_back(
            {line.offset + offset,
             line.position + (index < raw.dims[axis] ? index * strides[axis] : -parts::most_array_elements)});
        ++index;
      });
    }
    lines = std::move(longer);
  }
  return lines;
}

}  // namespace

bool holds(const Raw& raw, const PaletteArray& contents) {
  const Shape padded = padded_dims(raw);
  const auto middle = static_cast<Index>(middle_axis(padded));
  return matchers[static_cast<std::size_t>(raw.dtype)](raw.data, lines_of(raw, padded, 0, middle),
                                                       lines_of(raw, padded, middle, std::ssize(padded)),
                                                       contents);
}

std::span<const std::byte> bytes_of(const Raw& raw) {
  if (count(raw.dims) == 0) return {};
  Index inner = 1, last_block = 0;
  for (std::size_t axis = 0; axis < raw.dims.size(); ++axis) {
    const Index block = block_size(raw, axis);
    inner *= block;
    last_block += (raw.dims[axis] - 1) / block * raw.strides[axis];
  }
  return {raw.data, static_cast<std::size_t>(bytes_for(raw.dtype, last_block + inner))};
}

Contents contents_of(const Raw& raw) {
  const Shape padded = padded_dims(raw);
  std::vector<double> all = padded_values(raw, padded);
  if (padded == raw.dims) return {std::move(all)};
  // What zero bits mean, which is not 0 in every type.
  const double zero = format_of(raw.dtype).decode(std::array<std::byte, 8>().data());
  Contents contents;
  contents.values.resize(count(raw.dims));
  double* next = contents.values.data();
  without_padding(raw, padded).for_each([&](Index position) {
    *next++ = std::exchange(all[position], zero);
  });
  for (Index position = 0; position < std::ssize(all); ++position) {
    if (all[position] != zero) contents.dirty_padding.emplace_back(position, all[position]);
  }
  contents.padded_dims = padded;
  return contents;
}

bool is_padded(const Raw& raw) { return padded_dims(raw) != raw.dims; }

bool is_row_major(const Raw& raw) {
  return raw.blocks.empty() && reference::View{raw.dims, raw.strides}.contiguous();
}

std::string tag_of(const Raw& raw) {
  Shape order(raw.dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return raw.strides[a] > raw.strides[b]; });
  std::string tag;
  for (const Index axis : order) tag += static_cast<char>((block_size(raw, axis) > 1 ? 'A' : 'a') + axis);
  for (const Raw::Block& block : raw.blocks)
    tag += std::to_string(block.size) + static_cast<char>('a' + block.axis);
  return tag;
}

}  // namespace layoutfuzz
