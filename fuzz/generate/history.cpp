#include "fuzz/generate/history.hpp"

#include <algorithm>
#include <numeric>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/values.hpp"

namespace layoutfuzz {
namespace {

constexpr int deepest_view = 3;

// Padding and parents may make a storage larger than its array, but not so much that it slows the run.
bool is_affordable(double elements, const Shape& shape) {
  return elements <= 4200 + 2.0 * static_cast<double>(count(shape));
}

Shape identity(std::size_t rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

const ArrayInfo* History::append(Step step) {
  if (step.op->computes() ? step.out.empty() : step.op->form <= Form::reuse) {
    step.result = (step.op->is_view() ? "v" : "x") + std::to_string(checker_.arrays().size());
  }
  // The offer's own rule is to see the step as the subject will.
  if (offer_.refuses) step = parse(print(step)).steps[0];
  const Call call = checker_.add(step);
  if (Skip refused = admission_.admit(call)) throw NotOffered{std::move(*refused)};
  const ArrayInfo* output = call.output;
  if (output != nullptr && !step.op->is_view()) contents_.erase(output->storage);
  program_.steps.push_back(std::move(step));
  return output;
}

void History::take_back(std::size_t steps) {
  program_.steps.resize(steps);
  checker_ = Checker({HUGE_VAL, HUGE_VAL});
  admission_ = Admission(offer_);
  // A step that is taken back may have refilled a storage, so only those that no step writes stay known.
  std::map<int, Domain> kept;
  for (const Step& step : program_.steps) {
    const Call call = checker_.add(step);
    admission_.admit(call);
    if (call.output == nullptr || step.op->is_view()) continue;
    const int storage = call.output->storage;
    kept.erase(storage);
    if (const auto first = first_contents_.find(storage);
        step.op->form == Form::array && first != first_contents_.end())
      kept.insert(*first);
  }
  first_contents_ = contents_ = std::move(kept);
}

std::string History::layout(const Shape& shape) {
  const std::size_t rank = shape.size();
  if (rank == 0 || offer_.layouts.empty() || !random_.percent(habits_.odd_layout)) return "";
  std::string tag = row_major_tag(rank);
  const auto weight = [&](Layouts layouts, int usual) { return offers(offer_, layouts) ? usual : 0; };
  switch (random_.weighted(
      {weight(Layouts::channels_last, 20), weight(Layouts::permuted, habits_.describable ? 22 : 12),
       weight(Layouts::channel_blocks, 43), weight(Layouts::blocked, habits_.describable ? 15 : 25)})) {
    case 0:
      return channels_last_tag(rank);
    case 1:
      random_.shuffle(tag);
      return tag;
    case 2:
      tag = channel_block_tag(rank, random_.pick({4, 8, 8, 8, 16, 16, 16, 32}));
      break;
    default:
      break;
  }
  for (int tries = 0; tries < 4; ++tries) {
    if (is_blocked(tag) && is_affordable(padded_count(tag, shape), shape)) return tag;
    if (!offers(offer_, Layouts::blocked)) break;
    const auto tags =
        habits_.describable && random_.percent(70) ? common_blocked_tags(rank) : blocked_tags(rank);
    if (!tags.empty()) tag = random_.pick(tags);
  }
  return "";
}

Shape History::refactored(const Shape& shape) {
  const std::size_t rank = random_.weighted({count(shape) == 1 ? 2 : 0, 2, 3, 3, 4, 2});
  Shape dims(std::max(std::min(rank, offer_.most_rank), offer_.least_rank), 1);
  if (dims.empty() && count(shape) != 1) throw NotOffered{"not offered: rank 1"};
  Index left = count(shape);
  if (left == 0) dims[random_.below(std::ssize(dims))] = 0;
  for (Index factor = 2; left > 1; ++factor) {
    if (factor * factor > left) factor = left;
    for (; left % factor == 0; left /= factor)
      dims[random_.percent(30) && dims.size() > 1 ? 1 : random_.below(std::ssize(dims))] *= factor;
  }
  return dims;
}

const ArrayInfo& History::array(const Wish& wish, const std::string& tag) {
  Step step = make_step("array");
  step.set("shape", wish.shape).set_word("dtype", name_of(wish.dtype));
  if (!tag.empty()) step.set_word("layout", tag);
  std::optional<Domain> holds = wish.dtype == DType::u8 ? Domain{0, 24} : Domain{-12, 12};
  if (wish.domain && !wish.domain->contains(*holds)) {
    holds = wish.domain;
    if (wish.dtype == DType::u8) holds->low = std::max<Index>(holds->low, 0);
    step.set("range", {holds->low, holds->high}).set("multiple", static_cast<double>(holds->multiple));
  } else if (!wish.domain && random_.percent(12)) {
    draw_unusual_values(random_, wish.dtype, step);
    holds.reset();
  }
  const ArrayInfo& x = *append(std::move(step));
  if (holds) first_contents_[x.storage] = contents_[x.storage] = *holds;
  return x;
}

void History::refill(const ArrayInfo& x, const std::optional<Domain>& domain) {
  const ArrayInfo& source = array({x.shape(), x.dtype, domain}, "");
  Step step = make_step("copy", {source.name});
  step.out = x.name;
  append(std::move(step));
  if (x.is_whole() && contents_.contains(source.storage)) contents_[x.storage] = contents_[source.storage];
}

const ArrayInfo& History::reuse(const ArrayInfo& x, const Wish& wish) {
  Step step = make_step("reuse", {x.name});
  step.set("shape", wish.shape);
  if (wish.dtype != x.dtype) step.set_word("dtype", name_of(wish.dtype));
  const ArrayInfo& reused = *append(std::move(step));
  refill(reused, wish.domain);
  return reused;
}

void History::relayout(const ArrayInfo& x) {
  Step step = make_step("relayout", {x.name});
  Shape dims = relayout_dims(step, x);
  if (!habits_.describable && random_.percent(40)) step.set("shape", dims = refactored(dims));
  if (dims.empty()) return;
  const std::string tag = layout(dims);
  append(step.set_word("layout", tag.empty() ? row_major_tag(dims.size()) : tag));
}

const ArrayInfo& History::whole(const Wish& wish) {
  const bool keeps_layout =
      wish.layout && (wish.layout->empty() || tag_rank(*wish.layout) == wish.shape.size());
  const std::string tag = keeps_layout ? *wish.layout : layout(wish.shape);
  if (!random_.percent(habits_.reuse)) {
    const ArrayInfo& x = array(wish, tag);
    if (!keeps_layout && random_.percent(habits_.relayout)) relayout(x);
    return x;
  }
  Wish earlier{refactored(wish.shape),
               random_.percent(50) || !offer_.mixed_types ? wish.dtype : random_.pick(offer_.dtypes)};
  const auto wanted = static_cast<Index>(size_of(wish.dtype)),
             width = static_cast<Index>(size_of(earlier.dtype));
  const Index spare = random_.pick({0, 0, 0, 1, 9});
  if (wanted != width || spare > 0)
    earlier.shape = refactored({(count(wish.shape) * wanted + width - 1) / width + spare});
  const ArrayInfo& x = reuse(array(earlier, layout(earlier.shape)), wish);
  if (offer_.relayout && !is_row_major(tag) && (keeps_layout || random_.percent(50)))
    append(make_step("relayout", {x.name}).set_word("layout", tag));
  return x;
}

const ArrayInfo& History::reshape(const ArrayInfo& x, const Shape& shape) {
  return *append(make_step("reshape", {x.name}).set("shape", shape));
}

const ArrayInfo& History::slice(const Wish& wish, int depth) {
  Wish parent = wish;
  const Index axis = wish.contiguous || random_.percent(35) ? 0 : random_.below(std::ssize(wish.shape));
  if (habits_.describable && !parent.layout) parent.layout = layout(wish.shape);
  const bool has_tag = parent.layout && tag_rank(*parent.layout) == wish.shape.size();
  const Index block = habits_.describable && has_tag ? blocks_of(*parent.layout, wish.shape.size())[axis] : 1;
  const Index length = wish.shape[axis];
  // Strides cannot describe blocks with gaps between them, but a sub-memory can.
  const bool blocked = habits_.describable && has_tag && is_blocked(*parent.layout);
  const Index step =
      wish.contiguous || blocked || !offer_.stepped_slices || random_.percent(78) ? 1 : random_.between(2, 3);
  Index begin = random_.pick<Index>({0, 1, 1, 1, 2, 3, 4, 8, 16, length}) * block;
  const Index skipped = count(wish.shape) / std::max<Index>(length, 1) * begin;
  if (!is_affordable(static_cast<double>(skipped), wish.shape)) begin = block;
  const Index end = begin + (length == 0 ? 0 : (length - 1) * step + 1);
  parent.shape[axis] = end + (length % block == 0 ? random_.pick({0, 0, 1, 2}) : 0);

  Step made = make_step("slice", {view(parent, depth + 1).name});
  made.set("axis", Shape{axis}).set("begin", Shape{begin}).set("end", Shape{end}).set("step", Shape{step});
  const bool has_gaps = blocked && axis != std::tolower(parent.layout->front()) - 'a';
  if (offer_.bare && step == 1 && random_.percent(has_gaps ? 5 : 45)) made.set_word("via", "pointer");
  return *append(std::move(made));
}

const ArrayInfo& History::at(const Wish& wish, int depth) {
  Wish parent = wish;
  const Index axis = wish.contiguous || random_.percent(50) ? 0 : random_.between(0, std::ssize(wish.shape));
  const Index length = random_.between(1, 3);
  parent.shape.insert(parent.shape.begin() + axis, length);
  if (habits_.describable) parent.layout = "";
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
  if (wish.whole || depth == deepest_view || !random_.percent(habits_.view / (depth + 1))) return whole(wish);
  const std::size_t rank = wish.shape.size();
  // A descriptor keeps the layout that was wished for only under a slice.
  const bool free = !habits_.describable || !wish.layout || wish.layout->empty();
  Wish parent = wish;
  const auto weight = [&](Form form, bool fits, int usual) {
    return fits && offers(offer_, form) ? usual : 0;
  };
  const std::array weights{weight(Form::slice, rank > 0, 55),
                           weight(Form::at, rank < offer_.most_rank && free, 12),
                           weight(Form::permute, rank > 1 && !wish.contiguous && free, 12),
                           weight(Form::expand, !wish.writable && !wish.contiguous && !offer_.bare, 6),
                           weight(Form::reshape, free || rank == 0, 15)};
  if (weights == std::array{0, 0, 0, 0, 0}) return whole(wish);
  switch (random_.weighted(weights)) {
    case 0:
      return slice(wish, depth);
    case 1:
      return at(wish, depth);
    case 2:
      return permute(wish, depth);
    case 3:
      for (Index& dim : parent.shape) dim = random_.percent(50) ? 1 : dim;
      if (rank > offer_.least_rank && random_.percent(30)) parent.shape.erase(parent.shape.begin());
      return *append(make_step("expand", {view(parent, depth + 1).name}).set("shape", wish.shape));
    default:
      parent.shape = refactored(wish.shape);
      parent.contiguous = true;
      if (habits_.describable) parent.layout = "";
      return reshape(view(parent, depth + 1), wish.shape);
  }
}

const ArrayInfo& History::make(const Wish& wish) { return view(wish, 0); }

const ArrayInfo* History::alias(const ArrayInfo& x, const Wish& wish) {
  const ArrayInfo& root = x.root();
  const Index size = count(wish.shape), spare = count(root.shape()) - size;
  Wish any_shape = wish;
  any_shape.shape = root.shape();
  if (!root.live || spare < 0 || !fits(root, any_shape) || !checker_.is_defined(root)) return nullptr;

  // A sibling of a slice, moved along its axis.
  if (Step made = program_.steps[x.step];
      made.op->form == Form::slice && x.parent->live && fits(x, wish) && random_.percent(70)) {
    const Index length = made.integer("end") - made.integer("begin");
    const Index begin = random_.between(0, x.parent->shape()[made.integer("axis")] - length);
    return append(made.set("begin", Shape{begin}).set("end", Shape{begin + length}));
  }
  if (!offers(offer_, Form::reshape) || (spare > 0 && !offers(offer_, Form::slice))) return nullptr;
  const ArrayInfo* flat = &root;
  if (spare > 0) {
    const Index begin = random_.between(0, spare);
    flat = append(make_step("slice", {reshape(root, {size + spare}).name})
                      .set("begin", Shape{begin})
                      .set("end", Shape{begin + size}));
  }
  if (wish.shape.size() < 2 || !offers(offer_, Form::permute) || random_.percent(60))
    return &reshape(*flat, wish.shape);
  Shape order = identity(wish.shape.size());
  std::reverse(order.begin(), order.end());
  return append(make_step("permute", {reshape(*flat, {wish.shape.rbegin(), wish.shape.rend()}).name})
                    .set("order", order));
}

bool History::fits(const ArrayInfo& x, const Wish& wish) const {
  if (!x.live || admission_.is_stale(x) || x.shape() != wish.shape || x.dtype != wish.dtype ||
      (wish.writable && x.read_only))
    return false;
  const auto holds = contents_.find(x.storage);
  return !wish.domain || (holds != contents_.end() && wish.domain->contains(holds->second));
}

std::vector<const ArrayInfo*> History::usable() const {
  std::vector<const ArrayInfo*> arrays;
  for (const ArrayInfo& x : checker_.arrays()) {
    if (x.live && checker_.is_defined(x) && !admission_.is_stale(x)) arrays.push_back(&x);
  }
  return arrays;
}

}  // namespace layoutfuzz
