#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include <layoutfuzz/harness/raw.hpp>

namespace layoutfuzz {
namespace {

double from_f16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size =
      exponent == 0 ? fraction * 0x1p-24 : (1024 + fraction) * 0x1p-25 * static_cast<double>(1U << exponent);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >= 0x8000 ? -size : size;
}

double from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

// The elements at the offsets that `view` names.
template <class Bits, class Decode = std::identity>
std::vector<double> decoded(const Raw& raw, const reference::View& view, Decode decode = {}) {
  std::vector<double> values(count(view.shape));
  double* next = values.data();
  view.for_each([&](Index offset) {
    Bits bits;
    std::memcpy(&bits, raw.data + offset * sizeof bits, sizeof bits);
    *next++ = decode(bits);
  });
  return values;
}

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
reference::View split_view(const Raw& raw, const Shape& padded) {
  if (raw.blocks.empty()) return {raw.dims, raw.strides};
  Shape block_strides(raw.blocks.size(), 1);
  for (std::size_t i = raw.blocks.size(); i-- > 1;)
    block_strides[i - 1] = block_strides[i] * raw.blocks[i].size;
  reference::View view;
  view.shape.reserve(padded.size() + raw.blocks.size());
  view.strides.reserve(padded.size() + raw.blocks.size());
  for (Index axis = 0; axis < std::ssize(padded); ++axis) {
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
  const reference::View view = split_view(raw, padded);
  switch (raw.dtype) {
    case DType::f32:
      return decoded<float>(raw, view);
    case DType::f64:
      return decoded<double>(raw, view);
    case DType::bf16:
      return decoded<std::uint16_t>(raw, view, from_bf16);
    case DType::f16:
      return decoded<std::uint16_t>(raw, view, from_f16);
    case DType::s32:
      return decoded<std::int32_t>(raw, view);
    case DType::s8:
      return decoded<std::int8_t>(raw, view);
    case DType::u8:
      break;
  }
  return decoded<std::uint8_t>(raw, view);
}

reference::View without_padding(const Raw& raw, const Shape& padded) {
  return {raw.dims, reference::View::whole(padded).strides};
}

}  // namespace

std::span<const std::byte> bytes_of(const Raw& raw) {
  if (count(raw.dims) == 0) return {};
  Index inner = 1, last_block = 0;
  for (std::size_t axis = 0; axis < raw.dims.size(); ++axis) {
    const Index block = block_size(raw, axis);
    inner *= block;
    last_block += (raw.dims[axis] - 1) / block * raw.strides[axis];
  }
  return {raw.data, (last_block + inner) * reference::size_of(raw.dtype)};
}

Contents contents_of(const Raw& raw) {
  const Shape padded = padded_dims(raw);
  std::vector<double> all = padded_values(raw, padded);
  if (padded == raw.dims) return {std::move(all)};
  Contents contents;
  contents.values.resize(count(raw.dims));
  double* next = contents.values.data();
  without_padding(raw, padded).for_each([&](Index position) { *next++ = std::exchange(all[position], 0); });
  for (Index position = 0; position < std::ssize(all); ++position) {
    if (all[position] != 0) contents.dirty_padding.emplace_back(position, all[position]);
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
