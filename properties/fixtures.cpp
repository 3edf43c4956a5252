#include "fixtures.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz::test {
namespace {

Shape with_dim(Shape shape, std::size_t axis, Index dim) {
  shape[axis] = dim;
  return shape;
}

// The keys of a relayout. oneDNN lists few tags below rank 3, so such an array gets a layout of rank 3.
std::string blocks(const Shape& shape, Index block) {
  if (shape.size() > 2) return "layout=" + channel_block_tag(shape.size(), block);
  return fmt::format("layout=aBc{}b shape=1x8x{}", block, count(shape) / 8);
}

std::string reversed(const Shape& shape) {
  if (shape.size() == 1) return fmt::format("layout=ba shape=2x{}", shape[0] / 2);
  const std::string tag = row_major_tag(shape.size());
  return "layout=" + std::string(tag.rbegin(), tag.rend());
}

}  // namespace

std::span<const Fixture> fixtures() {
  using Kind = ArrayKind;
  static constexpr Fixture all[] = {
      {"plain", Kind::plain, false, "{x} = array shape={shape} {values}\n"},
      {"permuted", Kind::permuted, false,
       "{x} = array shape={shape} {values}\n"
       "relayout {x} {reversed}\n"},
      {"blocked", Kind::blocked, true,
       "{x} = array shape={shape} {values}\n"
       "relayout {x} {blocks_of_8}\n"},
      {"padded", Kind::padded, true,
       "{x} = array shape={shape} {values}\n"
       "relayout {x} {blocks_of_16}\n"},
      {"blocked under other dims", Kind::other_dims, true,
       "{x} = array shape={shape} {values}\n"
       "relayout {x} layout=aBc8b shape=1x4x{quarter}\n"},
      {"blocked 5D", Kind::blocked_5d, true,
       "{x} = array shape={shape} {values}\n"
       "relayout {x} {blocks_of_8}\n"},
      {"slice of plain", Kind::view_of_plain, false,
       "{x}_parent = array shape={taller} {values}\n"
       "{x} = slice {x}_parent begin=8 end={rows_end}\n"},
      {"reshape of plain", Kind::view_of_plain, false,
       "{x}_parent = array shape=4x{quarter} {values}\n"
       "{x} = reshape {x}_parent shape={shape}\n"},
      {"slice of blocked", Kind::view_of_blocked, true,
       "{x}_parent = array shape={taller} {values}\n"
       "relayout {x}_parent {taller_blocks}\n"
       "{x} = slice {x}_parent begin=8 end={rows_end}\n"},
      {"slice through blocks", Kind::view_of_blocked, true,
       "{x}_parent = array shape={wider} {values}\n"
       "relayout {x}_parent {wider_blocks}\n"
       "{x} = slice {x}_parent axis={channel_axis} begin=3 end={channels_end}\n"},
      {"reshape of blocked", Kind::view_of_blocked, true,
       "{x}_parent = array shape=1x4x{quarter} layout=aBc8b {values}\n"
       "{x} = reshape {x}_parent shape={shape}\n"},
      {"view of a view", Kind::view_of_view, true,
       "{x}_root = array shape=2x8x{quarter} layout=aBc8b {values}\n"
       "{x}_second = at {x}_root index=1\n"
       "{x}_parent = reshape {x}_second shape={doubled}\n"
       "{x} = slice {x}_parent axis={last_axis} begin=1 end={doubled_end} step=2\n"},
      {"expanded", Kind::expanded, false,
       "{x}_parent = array shape={one_row} {values}\n"
       "{x} = expand {x}_parent shape={shape}\n"},
      {"windows that overlap", Kind::overlapping, true,
       "{x}_parent = array shape=2x8x{quarter} layout=aBc8b {values}\n"
       "{x} = as_strided {x}_parent shape={shape} strides={ones} offset=3\n"},
      {"strides with gaps", Kind::view_of_blocked, true,
       "{x}_parent = array shape=2x8x{quarter} layout=aBc8b {values}\n"
       "{x} = as_strided {x}_parent shape={shape} strides={gapped} offset=1\n"},
      {"bitcast of padded", Kind::bitcast, true,
       "{x}_parent = array shape={shape} dtype=s32\n"
       "relayout {x}_parent {blocks_of_16}\n"
       "{x} = bitcast {x}_parent dtype=f32\n"
       "{x}_start = array shape={shape} {values}\n"
       "copy {x}_start out={x}\n"},
      {"reused", Kind::reused, false,
       "{x}_old = array shape=2x8x{quarter} layout=aBc8b\n"
       "{x} = reuse {x}_old shape={shape}\n"
       "{x}_start = array shape={shape} {values}\n"
       "copy {x}_start out={x}\n"},
      {"reused with another type", Kind::retyped, false,
       "{x}_old = array shape=16x{quarter} dtype=u8\n"
       "{x} = reuse {x}_old shape={shape} dtype=f32\n"
       "{x}_start = array shape={shape} {values}\n"
       "copy {x}_start out={x}\n"},
      {"slice of reused", Kind::view_of_reused, false,
       "{x}_old = array shape=4x{taller} dtype=u8\n"
       "{x}_parent = reuse {x}_old shape={taller} dtype=f32\n"
       "{x}_start = array shape={taller} {values}\n"
       "copy {x}_start out={x}_parent\n"
       "{x} = slice {x}_parent begin=8 end={rows_end}\n"},
      {"reused then blocked", Kind::reused_blocked, true,
       "{x}_old = array shape=16x{quarter}\n"
       "{x} = reuse {x}_old shape={shape}\n"
       "{x}_start = array shape={shape} {values}\n"
       "copy {x}_start out={x}\n"
       "relayout {x} {blocks_of_16}\n"},
  };
  return all;
}

std::string Fixture::steps(const std::string& array, const Shape& shape, bool positive) const {
  const std::size_t channel_axis = std::min<std::size_t>(1, shape.size() - 1), last_axis = shape.size() - 1;
  const Shape taller = with_dim(shape, 0, shape[0] + 8);
  const Shape wider = with_dim(shape, channel_axis, shape[channel_axis] + 8);
  Shape gapped = reference::View::whole(shape).strides;
  for (Index& stride : gapped) stride *= 3;
  using fmt::arg;
  return fmt::format(
      fmt::runtime(pattern), arg("x", array), arg("shape", print(shape)),
      arg("values", positive ? "range=1,9" : ""), arg("reversed", reversed(shape)),
      arg("blocks_of_8", blocks(shape, 8)), arg("blocks_of_16", blocks(shape, 16)),
      arg("quarter", count(shape) / 4), arg("taller", print(taller)), arg("taller_blocks", blocks(taller, 8)),
      arg("rows_end", taller[0]), arg("wider", print(wider)), arg("wider_blocks", blocks(wider, 8)),
      arg("channel_axis", channel_axis), arg("channels_end", shape[channel_axis] + 3),
      arg("last_axis", last_axis), arg("doubled", print(with_dim(shape, last_axis, 2 * shape.back()))),
      arg("doubled_end", 2 * shape.back()), arg("gapped", print(gapped)),
      arg("ones", print(Shape(shape.size(), 1))), arg("one_row", print(with_dim(shape, 0, 1))));
}

ArrayKind Fixture::kind_at(const Shape& shape) const {
  if (kind == ArrayKind::overlapping && std::ranges::max(shape) == count(shape))
    return ArrayKind::view_of_blocked;
  if (kind != ArrayKind::blocked && kind != ArrayKind::padded && kind != ArrayKind::blocked_5d) return kind;
  if (shape.size() < 3) return ArrayKind::other_dims;
  if (shape.size() == 5) return ArrayKind::blocked_5d;
  return kind == ArrayKind::padded || shape[1] % 8 != 0 ? ArrayKind::padded : ArrayKind::blocked;
}

}  // namespace layoutfuzz::test
