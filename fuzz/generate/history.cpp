#include "fuzz/generate/history.hpp"

#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/layouts.hpp"
#include "fuzz/generate/values.hpp"

namespace layoutfuzz {
namespace {

// Forgets what the storages held that the step writes.
void forget_written(std::map<int, Domain>& contents, const Call& call) {
  for (const Call& inner : call.inlined) forget_written(contents, inner);
  if (call.step.op->is_view() || call.step.op->is_call()) return;
  for (const ArrayInfo* result : call.results) contents.erase(result->storage);
}

}  // namespace

void History::name_results(Step& step) const {
  if (step.results.empty() && (step.op->computes() || step.op->form <= Form::reuse)) step.bind("");
  std::size_t number = checker_.arrays().size();
  for (Destination& one : step.results) {
    if (!one.is_new) continue;
    do {
      one.name = (step.op->is_view() ? "v" : "x") + std::to_string(number++);
    } while (checker_.find(one.name) != nullptr);
  }
}

void History::adopt(Program program) {
  program_ = std::move(program);
  adopted_ = std::ssize(program_.steps);
  first_contents_.clear();
  take_back(program_.steps.size());
}

const ArrayInfo* History::append(Step step) {
  name_results(step);
  // The offer's own rule is to see the step as the subject will.
  if (offer_.refuses && !step.graph) step = parse(print(step)).steps[0];
  const Call call = checker_.add(step);
  if (Skip refused = admission_.admit(call)) throw NotOffered{std::move(*refused)};
  forget_written(contents_, call);
  program_.steps.push_back(std::move(step));
  return call.output;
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
    forget_written(kept, call);
    if (step.op->form != Form::array) continue;
    if (const auto first = first_contents_.find(call.output->storage); first != first_contents_.end())
      kept.insert(*first);
  }
  first_contents_ = contents_ = std::move(kept);
}

std::map<std::string, std::string> History::restart_with(std::vector<Step> steps) {
  std::map<std::string, Domain> held;
  for (const Step& step : steps) {
    if (step.op->form != Form::array) continue;
    if (const auto first = first_contents_.find(checker_.find(step.result())->storage);
        first != first_contents_.end())
      held[step.result()] = first->second;
  }
  take_back(0);
  std::map<std::string, std::string> names;
  for (Step& step : steps) {
    const std::string old = step.result();
    for (std::string* name : step.uses()) *name = names.at(*name);
    const ArrayInfo* made = append(std::move(step));
    if (!old.empty()) names[old] = made->name;
    if (held.contains(old)) first_contents_[made->storage] = contents_[made->storage] = held[old];
  }
  return names;
}

std::string History::layout(const Shape& shape) {
  if (shape.empty() || offer_.layouts.empty() || !random_.percent(habits_.odd_layout)) return "";
  return draw_layout(random_, offer_, profile_.layouts, shape);
}

Shape History::refactored(const Shape& shape) {
  auto ranks = profile_.shapes.refactored_ranks;
  if (count(shape) != 1) ranks[0] = 0;
  const std::size_t rank = random_.weighted(ranks);
  Shape dims(std::max(std::min(rank, offer_.most_rank), offer_.least_rank), 1);
  if (dims.empty() && count(shape) != 1) throw NotOffered{"not offered: rank 1"};
  Index left = count(shape);
  if (left == 0) dims[random_.below(std::ssize(dims))] = 0;
  for (Index factor = 2; left > 1; ++factor) {
    if (factor * factor > left) factor = left;
    for (; left % factor == 0; left /= factor)
      dims[random_.percent(profile_.shapes.factor_to_channels) && dims.size() > 1
               ? 1
               : random_.below(std::ssize(dims))] *= factor;
  }
  return dims;
}

const ArrayInfo& History::array(const Wish& wish, const std::string& tag) {
  Step step = make_step("array");
  step.set("shape", wish.shape).set_word("dtype", name_of(wish.dtype));
  if (!tag.empty()) step.set_word("layout", tag);
  const auto [least, greatest] = limits_of(wish.dtype);
  const auto within_type = [&, low = std::ceil(least), high = greatest](Domain domain) {
    for (Index* end : {&domain.low, &domain.high})
      *end = static_cast<Index>(std::clamp(static_cast<double>(*end), low, high));
    return domain;
  };
  std::optional<Domain> holds = within_type(least < 0 ? Domain{-12, 12} : Domain{0, 24});
  const bool has_infinities = offers(offer_, Extension::infinities) && format_of(wish.dtype).has_infinity;
  if (wish.masks && has_infinities) {
    draw_infinities(random_, step, true);
    holds.reset();
  } else if (wish.domain && wish.domain->are_exponents) {
    holds = wish.domain;
    step.set("exponents", {holds->low, holds->high});
  } else if (wish.domain && (wish.fills_domain || !wish.domain->contains(*holds))) {
    holds = within_type(*wish.domain);
    step.set("range", {holds->low, holds->high}).set("multiple", static_cast<double>(holds->multiple));
    if (holds->divisor > 1) step.set("divisor", Shape{holds->divisor});
  } else if (!wish.domain && habits_.large_values > 0 && random_.percent(habits_.large_values)) {
    const Index reach = Index{32} << random_.below(4);
    holds = within_type({-reach, reach});
    step.set("range", {holds->low, holds->high});
  } else if (!wish.domain && habits_.extreme_values > 0 && random_.percent(habits_.extreme_values)) {
    if (has_infinities && random_.percent(2 * profile_.storage.infinities)) {
      draw_infinities(random_, step, false);
    } else {
      draw_long_tail(random_, wish.dtype, step);
    }
    holds.reset();
  } else if (!wish.domain && random_.percent(profile_.storage.unusual_values)) {
    if (has_infinities && random_.percent(profile_.storage.infinities)) {
      draw_infinities(random_, step, false);
    } else {
      draw_unusual_values(random_, wish.dtype, step);
    }
    holds.reset();
  }
  const ArrayInfo& x = *append(std::move(step));
  if (holds) first_contents_[x.storage] = contents_[x.storage] = *holds;
  return x;
}

void History::refill(const ArrayInfo& x, const std::optional<Domain>& domain) {
  const ArrayInfo& source = array({x.shape(), x.dtype, domain}, "");
  append(make_step("copy", {source.name}).write_into(x.name));
  if (x.is_whole() && !x.is_bitcast() && contents_.contains(source.storage))
    contents_[x.storage] = contents_[source.storage];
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
  if (random_.percent(profile_.storage.relayout_to_other_dims)) step.set("shape", dims = refactored(dims));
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
               random_.percent(profile_.storage.reuse_keeps_type) || !offer_.mixed_types
                   ? wish.dtype
                   : random_.pick(offer_.dtypes)};
  const auto wanted = static_cast<Index>(format_of(wish.dtype).bits),
             width = static_cast<Index>(format_of(earlier.dtype).bits);
  const Index spare = random_.pick({0, 0, 0, 1, 9});
  if (wanted != width || spare > 0)
    earlier.shape = refactored({(count(wish.shape) * wanted + width - 1) / width + spare});
  const ArrayInfo* before = &array(earlier, layout(earlier.shape));
  while (random_.percent(profile_.storage.longer_past)) {
    if (offer_.relayout && random_.percent(50)) {
      relayout(*before);
    } else {
      before = &reuse(*before, {refactored(before->shape()), before->dtype});
    }
  }
  const ArrayInfo& x = reuse(*before, wish);
  if (offer_.relayout && !is_row_major(tag) &&
      (keeps_layout || random_.percent(profile_.storage.relayout_after_reuse)))
    append(make_step("relayout", {x.name}).set_word("layout", tag));
  return x;
}

std::optional<Domain> History::known_contents(const ArrayInfo& x) const {
  const auto holds = contents_.find(x.storage);
  return holds == contents_.end() || x.is_bitcast() ? std::nullopt : std::optional(holds->second);
}

bool History::fits(const ArrayInfo& x, const Wish& wish) const {
  if (!x.live || admission_.is_stale(x) || x.shape() != wish.shape || x.dtype != wish.dtype ||
      (wish.writable && x.read_only))
    return false;
  const std::optional<Domain> holds = known_contents(x);
  return !wish.domain || (holds && wish.domain->contains(*holds));
}

Wish History::like(const ArrayInfo& x, const Shape& shape) const {
  const StorageInfo& storage = checker_.storage(x);
  return {.shape = shape,
          .dtype = x.dtype,
          .domain = known_contents(x),
          .layout = storage.dims.size() == shape.size() ? storage.layout : "",
          .whole = true};
}

std::vector<const ArrayInfo*> History::usable() const {
  // Integers that were written over floats may be NaNs there, and a step that reads one is not checked.
  std::vector<const ArrayInfo*> under_integers;
  for (const ArrayInfo& x : checker_.arrays()) {
    if (x.is_bitcast() && is_integer(x.dtype) && !x.read_only) under_integers.push_back(&x.root());
  }
  std::vector<const ArrayInfo*> arrays;
  for (const ArrayInfo& x : checker_.arrays()) {
    if (!is_integer(x.dtype) && std::ranges::count(under_integers, &x.root()) > 0) continue;
    if (x.step < adopted_ && refusal(offer_, x)) continue;
    if (x.live && checker_.is_defined(x) && !admission_.is_stale(x)) arrays.push_back(&x);
  }
  return arrays;
}

}  // namespace layoutfuzz
