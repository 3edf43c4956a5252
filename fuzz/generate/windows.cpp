// The part of a history that makes windows, which may have gaps or overlap, and views as another type.
#include <algorithm>
#include <numeric>

#include "fuzz/generate/history.hpp"

namespace layoutfuzz {
namespace {

// In a larger array, gaps between the smallest strides would multiply its size.
constexpr Index most_elements_for_any_gaps = 2000, least_stride_for_gap = 8;

}  // namespace

bool History::lets_windows_overlap(const Wish& wish) {
  return !wish.writable && offer_.overlapping_windows && !profile_.views.describable &&
         random_.percent(profile_.views.windows_overlap);
}

const ArrayInfo& History::unfold(const Wish& wish, int depth) {
  const Profile::Views& views = profile_.views;
  Wish parent = wish;
  parent.shape.pop_back();
  const Index axis = random_.below(std::ssize(parent.shape)), size = wish.shape.back();
  const Index step = lets_windows_overlap(wish)   ? random_.pick<Index>({1, 1, 2, (size + 1) / 2})
                     : random_.percent(views.gap) ? size + random_.between(1, 2)
                                                  : size;
  // A descriptor's stride passes the whole of the next smaller axis, with the gap after its last window.
  const Index rest = views.describable ? step - size : random_.below(std::min<Index>(step, 3));
  parent.shape[axis] = (wish.shape[axis] - 1) * step + size + rest;
  if (views.describable) parent.layout = "";
  Step made = make_step("unfold", {view(parent, depth + 1).name});
  return *append(made.set("axis", Shape{axis}).set("size", Shape{size}).set("step", Shape{step}));
}

// Strides for the wished shape, in any order.
reference::View History::strided(const Wish& wish) {
  const Profile::Views& views = profile_.views;
  reference::View view{wish.shape, Shape(wish.shape.size())};
  Shape order(wish.shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (!random_.percent(views.strides_in_order)) random_.shuffle(order);
  const bool overlaps = lets_windows_overlap(wish), is_small = bulk(wish.shape) <= most_elements_for_any_gaps;
  Index past = 1;  // the least stride that steps past the axes so far
  for (const Index axis : order) {
    Index& stride = view.strides[axis] = past;
    if (overlaps && random_.percent(50)) {
      stride = random_.pick<Index>({0, 1, 1, 2, past / 2, past - 1});
    } else if ((is_small || past >= least_stride_for_gap) && random_.percent(views.gap)) {
      stride += random_.pick({1, 1, 2, 3});
    }
    if (wish.shape[axis] > 1)
      past = views.describable ? stride * wish.shape[axis] : past + stride * (wish.shape[axis] - 1);
  }
  return view;
}

const ArrayInfo& History::as_strided(const ArrayInfo& x, const reference::View& view) {
  Step made = make_step("as_strided", {x.name});
  return *append(
      made.set("shape", view.shape).set("strides", view.strides).set("offset", Shape{view.offset}));
}

const ArrayInfo& History::as_strided(const Wish& wish, int depth) {
  reference::View window = strided(wish);
  window.offset = random_.pick({0, 0, 1, 2, 3, 8, 17});
  // A round count has factors for the parent's dims.
  const Index unit = random_.pick({1, 4, 6, 16, 24});
  Wish parent = wish;
  parent.shape = refactored({(window.offset + window.extent() + unit - 1) / unit * unit});
  parent.contiguous = true;
  if (profile_.views.describable) parent.layout = "";
  return as_strided(view(parent, depth + 1), window);
}

std::vector<DType> History::types_as_wide_as(DType dtype) const {
  std::vector<DType> types;
  if (!offers(offer_, Form::bitcast) || !offer_.mixed_types) return types;
  for (const DType other : offer_.dtypes) {
    if (other != dtype && format_of(other).bits == format_of(dtype).bits) types.push_back(other);
  }
  return types;
}

const ArrayInfo& History::bitcast(const ArrayInfo& x, DType dtype) {
  return *append(make_step("bitcast", {x.name}).set_word("dtype", name_of(dtype)));
}

const ArrayInfo& History::perhaps_bitcast(const ArrayInfo& x) {
  const std::vector<DType> types = types_as_wide_as(x.dtype);
  return types.empty() || !random_.percent(profile_.views.output_is_bitcast)
             ? x
             : bitcast(x, random_.pick(types));
}

const ArrayInfo& History::bitcast(const Wish& wish, int depth) {
  Wish parent = wish;
  parent.dtype = random_.pick(types_as_wide_as(wish.dtype));
  parent.domain.reset();
  parent.masks = false;
  // Small negative integers are NaNs as floats, and a step that reads one is not checked.
  const bool has_nans = is_integer(parent.dtype) && !is_integer(wish.dtype);
  const bool is_refilled = wish.domain || has_nans || !random_.percent(profile_.views.bitcast_keeps_bits);
  parent.writable = wish.writable || is_refilled;
  const ArrayInfo& x = bitcast(view(parent, depth + 1), wish.dtype);
  if (is_refilled) refill(x, wish.domain);
  return x;
}

}  // namespace layoutfuzz
