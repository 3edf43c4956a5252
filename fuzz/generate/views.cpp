// The part of a history that makes an array as a view of another.
#include <algorithm>
#include <numeric>

#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/history.hpp"
#include "fuzz/generate/keys.hpp"
#include "fuzz/generate/layouts.hpp"

namespace layoutfuzz {
namespace {

constexpr int deepest_view = 3;
constexpr Index most_elements_for_far_slice = 2000;

Shape identity(std::size_t rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

const ArrayInfo& History::reshape(const ArrayInfo& x, const Shape& shape) {
  if (!is_row_major(checker_.storage(x).layout) && happens(random_, profile_.views.reshapes_only_row_major))
    throw NotOffered{"a reshape of another layout"};
  return *append(make_step("reshape", {x.name}).set("shape", shape));
}

const ArrayInfo& History::slice(const Wish& wish, int depth) {
  const Profile::Views& views = profile_.views;
  Wish parent = wish;
  const Index axis = wish.contiguous || random_.percent(views.slice_of_first_axis)
                         ? 0
                         : random_.below(std::ssize(wish.shape));
  if (views.describable && !parent.layout) parent.layout = layout(wish.shape);
  const bool has_tag = parent.layout && tag_rank(*parent.layout) == wish.shape.size();
  const Index block = views.describable && has_tag ? blocks_of(*parent.layout, wish.shape.size())[axis] : 1;
  const Index length = wish.shape[axis];
  const bool is_far = depth == 0 && bulk(wish.shape) <= most_elements_for_far_slice &&
                      random_.percent(2 * profile_.shapes.long_tail);
  // Strides cannot describe blocks with gaps between them, but a sub-memory can.
  const bool blocked = views.describable && has_tag && is_blocked(*parent.layout);
  const Index step =
      wish.contiguous || blocked || !offer_.stepped_slices || random_.percent(views.slice_without_step) ? 1
      : is_far ? long_tail(random_, 4, 16)
               : random_.between(2, 3);
  Index begin =
      (is_far ? long_tail(random_, 5, 300) : random_.pick<Index>({0, 1, 1, 1, 2, 3, 4, 8, 16, length})) *
      block;
  const Index skipped = bulk(wish.shape) / std::max<Index>(length, 1) * begin;
  if (!is_affordable(static_cast<double>(skipped), wish.shape)) begin = block;
  const Index end = begin + (length == 0 ? 0 : (length - 1) * step + 1);
  parent.shape[axis] = end + (length % block == 0 ? random_.pick({0, 0, 1, 2}) : 0);
  if (length % block == 0 && begin < length && random_.percent(views.has_room_for_sibling))
    parent.shape[axis] += length;

  Step made = make_step("slice", {view(parent, depth + 1).name});
  made.set("axis", Shape{axis}).set("begin", Shape{begin}).set("end", Shape{end}).set("step", Shape{step});
  const bool has_gaps = blocked && axis != lowered(parent.layout->front()) - 'a';
  if (step == 1 && random_.percent(has_gaps ? views.via_pointer_with_gaps : views.via_pointer))
    made.set_word("via", "pointer");
  return *append(std::move(made));
}

const ArrayInfo& History::at(const Wish& wish, int depth) {
  const Profile::Views& views = profile_.views;
  Wish parent = wish;
  const Index axis = wish.contiguous || random_.percent(views.at_first_axis)
                         ? 0
                         : random_.between(0, std::ssize(wish.shape));
  const Index length = random_.between(1, 3);
  parent.shape.insert(parent.shape.begin() + axis, length);
  if (views.describable) parent.layout = "";
  Step made = make_step("at", {view(parent, depth + 1).name});
  return *append(made.set("axis", Shape{axis}).set("index", Shape{random_.below(length)}));
}

const ArrayInfo& History::permute(const Wish& wish, int depth) {
  Shape order = identity(wish.shape.size());
  random_.shuffle(order);
  Wish parent = wish;
  for (std::size_t axis = 0; axis < order.size(); ++axis) parent.shape[order[axis]] = wish.shape[axis];
  return *append(make_step("permute", {view(parent, depth + 1).name}).set("order", order));
}

const ArrayInfo& History::view(const Wish& wish, int depth) {
  const Profile::Views& views = profile_.views;
  if (wish.whole || depth == deepest_view || !random_.percent(habits_.view / (depth + 1))) return whole(wish);
  const std::size_t rank = wish.shape.size();
  // A descriptor keeps the layout that was wished for only under a slice.
  const bool free = !views.describable || !wish.layout || wish.layout->empty();
  Wish parent = wish;
  const auto weight = [&](Form form, bool fits, int usual) {
    return fits && offers(offer_, form) ? usual : 0;
  };
  const bool may_unfold = rank > std::max<std::size_t>(offer_.least_rank, 1) && count(wish.shape) > 0;
  const bool may_bitcast = offers(offer_, Request::write) && !types_as_wide_as(wish.dtype).empty();
  const std::array weights{weight(Form::slice, rank > 0, views.slice),
                           weight(Form::at, rank < offer_.most_rank && free, views.at),
                           weight(Form::permute, rank > 1 && !wish.contiguous && free, views.permute),
                           weight(Form::expand, !wish.writable && !wish.contiguous, views.expand),
                           weight(Form::reshape, free || rank == 0, views.reshape),
                           weight(Form::unfold, may_unfold && !wish.contiguous && free, views.unfold),
                           weight(Form::as_strided, !wish.contiguous && free, views.as_strided),
                           weight(Form::bitcast, may_bitcast, views.bitcast)};
  if (weights == decltype(weights){}) return whole(wish);
  switch (random_.weighted(weights)) {
    case 0:
      return slice(wish, depth);
    case 1:
      return at(wish, depth);
    case 2:
      return permute(wish, depth);
    case 3:
      for (Index& dim : parent.shape) dim = random_.percent(views.expanded_dim) ? 1 : dim;
      if (rank > offer_.least_rank && random_.percent(views.expanded_rank))
        parent.shape.erase(parent.shape.begin());
      return *append(make_step("expand", {view(parent, depth + 1).name}).set("shape", wish.shape));
    case 4:
      parent.shape = refactored(wish.shape);
      parent.contiguous = true;
      if (views.describable) parent.layout = "";
      return reshape(view(parent, depth + 1), wish.shape);
    case 5:
      return unfold(wish, depth);
    case 6:
      return as_strided(wish, depth);
    default:
      return bitcast(wish, depth);
  }
}

const ArrayInfo& History::make(const Wish& wish) { return view(wish, 0); }

const ArrayInfo& History::view_of(const ArrayInfo& x) {
  const Profile::Views& views = profile_.views;
  Shape shape = x.shape();
  const bool has_axis = !shape.empty() && count(shape) > 0;
  const Shape axis{has_axis ? random_.below(std::ssize(shape)) : 0};
  switch (random_.weighted({has_axis ? views.slice : 0, has_axis ? views.at : 0, 2 * views.permute,
                            views.expand, x.view.contiguous() ? 2 * views.reshape : 0,
                            has_axis && shape.size() < 5 ? views.live_unfold : 0,
                            types_as_wide_as(x.dtype).empty() ? 0 : views.live_bitcast})) {
    case 0: {
      const Index length = shape[axis[0]],
                  cut = std::min(random_.pick<Index>({0, 1, 1, 1, 2, length / 2}), length - 1);
      const Index begin = random_.pick({Index{0}, cut, random_.between(0, cut)});
      Step made = make_step("slice", {x.name}).set("axis", axis);
      if (!random_.percent(views.slice_without_step)) made.set("step", 2);
      return *append(made.set("begin", Shape{begin}).set("end", Shape{begin + length - cut}));
    }
    case 1:
      return *append(
          make_step("at", {x.name}).set("axis", axis).set("index", Shape{random_.below(shape[axis[0]])}));
    case 2: {
      Shape order = identity(shape.size());
      if (order.size() > 2 && random_.percent(50)) {
        std::swap(order.end()[-1], order.end()[-2]);
      } else {
        random_.shuffle(order);
      }
      return *append(make_step("permute", {x.name}).set("order", order));
    }
    case 3:
      if (shape.size() < 5) shape.insert(shape.begin(), 1);
      for (Index& dim : shape)
        dim = dim == 1 && random_.percent(views.expanded_dim) && bulk(shape) < most_elements_for_far_slice
                  ? 2
                  : dim;
      return *append(make_step("expand", {x.name}).set("shape", shape));
    case 4:
      // One more dim of 1 is the most common of all.
      if (shape.size() < 5 && random_.percent(35)) {
        shape.insert(shape.begin() + random_.between(0, std::ssize(shape)), 1);
        return reshape(x, shape);
      }
      return reshape(x, refactored(shape));
    case 5: {
      const Index size = random_.between(1, std::min<Index>(shape[axis[0]], 4));
      const Index step = random_.pick<Index>({1, size, size, size + 1});
      return *append(
          make_step("unfold", {x.name}).set("axis", axis).set("size", Shape{size}).set("step", Shape{step}));
    }
    default:
      return bitcast(x, random_.pick(types_as_wide_as(x.dtype)));
  }
}

const ArrayInfo* History::alias(const ArrayInfo& x, const Wish& wish) {
  // Another view of the type of `x`, where that is not its storage's.
  const bool is_recast = x.is_bitcast() && x.dtype == wish.dtype && x.root().live && !is_stale(x.root());
  const ArrayInfo& root = is_recast ? bitcast(x.root(), x.dtype) : x.root();
  const Index size = count(wish.shape), spare = count(root.shape()) - size;
  Wish any_shape = wish;
  any_shape.shape = root.shape();
  if (!root.live || spare < 0 || !fits(root, any_shape) || !checker_.is_defined(root)) return nullptr;

  // A sibling of a slice, moved along its axis.
  if (Step made = program_.steps[x.step]; made.op->form == Form::slice && x.parent->live && fits(x, wish) &&
                                          random_.percent(profile_.views.alias_is_sibling)) {
    const Index length = made.integer("end") - made.integer("begin");
    const Index begin = random_.between(0, x.parent->shape()[made.integer("axis")] - length);
    return append(made.set("begin", Shape{begin}).set("end", Shape{begin + length}));
  }
  if (offers(offer_, Form::as_strided) && random_.percent(profile_.views.alias_is_strided)) {
    reference::View window = strided(wish);
    if (const Index room = count(root.shape()) - window.extent(); room >= 0) {
      window.offset = random_.between(0, room);
      return &as_strided(root, window);
    }
  }
  if (!offers(offer_, Form::reshape) || (spare > 0 && !offers(offer_, Form::slice))) return nullptr;
  const ArrayInfo* flat = &root;
  if (spare > 0) {
    const Index begin = random_.between(0, spare);
    flat = append(make_step("slice", {reshape(root, {size + spare}).name})
                      .set("begin", Shape{begin})
                      .set("end", Shape{begin + size}));
  }
  if (wish.shape.size() < 2 || !offers(offer_, Form::permute) ||
      random_.percent(profile_.views.alias_keeps_order))
    return &reshape(*flat, wish.shape);
  Shape order = identity(wish.shape.size());
  std::reverse(order.begin(), order.end());
  return append(make_step("permute", {reshape(*flat, {wish.shape.rbegin(), wish.shape.rend()}).name})
                    .set("order", order));
}

}  // namespace layoutfuzz
