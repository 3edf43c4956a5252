#include "harness/oracle/regrouping.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/language/palette_array.hpp"

namespace layoutfuzz {
namespace {

using Terms = Regrouping::Terms;
using Note = Regrouping::Note;

struct Addend {
  const ArrayInfo* array;
  double factor;
};

// The arrays that the step adds up. It may add more: a number of its own, or with `req=add` its result.
std::vector<Addend> addends_of(const Call& inner) {
  const Step& step = inner.step;
  if (!step.op->computes() || inner.results.size() != 1 || is_integer(inner.output->dtype) ||
      !step.posts.empty() || !step.attributes.empty() ||
      std::ranges::any_of(inner.operands(), &ArrayInfo::is_bitcast))
    return {};
  std::vector<Addend> addends;
  const std::string& op = step.op->name;
  if (op == "copy" || op == "linear") {
    addends.push_back({inner.inputs[0], step.real(op == "copy" ? "scale" : "alpha")});
  } else if (op == "add" || op == "sub" || op == "sum") {
    for (std::size_t i = 0; i < inner.inputs.size(); ++i) {
      const double sign = op == "sub" && i == 1 ? -1 : 1;
      addends.push_back({inner.inputs[i], step.has("scales") ? step.value("scales").numbers[i] : sign});
    }
  }
  if (inner.request_for(0) == Request::add) addends.push_back({inner.output, 1});
  return addends;
}

// The value of its lowest bit that is set.
float grain_of(double value) {
  if (value == 0) return HUGE_VALF;
  int exponent = 0;
  const auto bits = static_cast<std::uint64_t>(std::ldexp(std::frexp(std::fabs(value), &exponent), 53));
  return std::ldexp(1.0F, exponent - 53 + std::countr_zero(bits));
}

Note of_one_term(double value, bool is_certain) {
  const Terms one{1, static_cast<float>(std::min(std::fabs(value), reference::overflow)),
                  is_certain && std::isfinite(value) ? grain_of(value) : 0};
  return {one, one};
}

std::vector<Note> notes_of_product(const reference::Result& result) {
  std::vector<Note> notes;
  for (const reference::Number number : result.numbers) {
    Note& note = notes.emplace_back();
    if (!number.specified() || number.reach == 0) continue;
    note = of_one_term(number.value, number.bound == 0);
    // All that a `Sum` without a bound tells of its terms.
    const float grain = number.bound > 0 ? 0 : number.reach > 0x1p20F ? 1 : 0x1p-4F;
    note.all = {static_cast<float>(result.terms), number.reach, grain};
  }
  return notes;
}

}  // namespace

Terms& Terms::operator+=(const Terms& more) {
  grain = count == 0 ? more.grain : std::min(grain, more.grain);
  count += more.count;
  size += more.size;
  return *this;
}

double Terms::error_with(int digits) const {
  if (count < 3 || size <= std::ldexp(double{grain}, digits)) return 0;
  return count * std::ldexp(double{size}, 1 - digits);
}

Regrouping::Regrouping(const Call& call) {
  for (auto inner = call.inlined.rbegin(); inner != call.inlined.rend(); ++inner) {
    const std::vector<Addend> addends = addends_of(*inner);
    const bool only_copies = addends.size() == 1 && inner->step.op->name == "copy" &&
                             !inner->step.has("zero_point") && !added_.contains(inner->output->storage);
    if (only_copies) continue;
    for (const Addend& addend : addends) added_.insert(addend.array->storage);
  }
}

std::vector<Note> Regrouping::add_up(const Call& addition, const std::vector<Expected>& storages,
                                     reference::Result& result) const {
  std::vector<Note> sums(result.numbers.size());
  std::vector<double> totals(sums.size());
  const std::vector<Addend> addends = addends_of(addition);
  // With `req=add`, an addition's own result is such an addend.
  std::vector<bool> has_sum(sums.size(), addition.reads_output() && addends.size() > 1);
  for (const Addend& addend : addends) {
    const reference::View& own = addend.array->view;
    const Expected& storage = storages[addend.array->storage];
    const auto found = std::fabs(addend.factor) == 1 ? notes_.find(addend.array->storage) : notes_.end();
    std::size_t i = 0;
    (count(own.shape) == std::ssize(sums) ? own : own.expand(result.shape)).for_each([&](Index at) {
      const PaletteArray* palette = storage.palette.get();
      const double value = addend.factor * (palette != nullptr ? (*palette)[at] : storage.values[at]);
      const bool is_sum =
          found != notes_.end() && at < std::ssize(found->second) && found->second[at].all.count > 1;
      const Note note =
          is_sum ? found->second[at] : of_one_term(value, storage.bounds.empty() || storage.bounds[at] == 0);
      sums[i].all += note.all;
      sums[i].stored += note.stored;
      has_sum[i] = has_sum[i] || is_sum;
      totals[i++] += value;
    });
  }
  const DType dtype = addition.output->dtype;
  const int digits = format_of(dtype).digits;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    reference::Number& number = result.numbers[i];
    if (!std::isfinite(number.value)) {
      sums[i] = {};
      continue;
    }
    const bool adds_more = number.value != totals[i];
    if (adds_more) {
      const Note rest = of_one_term(number.value - totals[i], number.bound == 0);
      sums[i].all += rest.all;
      sums[i].stored += rest.stored;
    }
    if (!has_sum[i] || sums[i].all.count < 3 || (addends.size() == 1 && !adds_more)) continue;
    const double error =
        std::max(sums[i].all.error_with(std::max(digits, 24)), sums[i].stored.error_with(digits));
    number = sums[i].stored.size > limits_of(dtype).high ? number.or_overflow() : number.plus_error(error);
  }
  return sums;
}

void Regrouping::allow_for(const Call& inner, const std::vector<Expected>& storages, Expectation& expected) {
  const std::vector<Addend> addends = addends_of(inner);
  const auto is_noted = [&](const Addend& addend) { return notes_.contains(addend.array->storage); };
  const bool is_added = added_.contains(inner.output->storage);
  std::vector<Note> notes;
  if (!addends.empty() && (is_added || std::ranges::any_of(addends, is_noted))) {
    notes = add_up(inner, storages, expected.results[0]);
  } else if (is_added && inner.step.op->traits.is_product && !is_integer(inner.output->dtype)) {
    notes = notes_of_product(expected.results[0]);
  }
  for (const ArrayInfo* out : inner.results) {
    const bool has_notes = out == inner.output && is_added && !notes.empty();
    if (out->is_bitcast()) notes_.erase(out->storage);
    if (out->is_bitcast() || (!has_notes && !notes_.contains(out->storage))) continue;
    std::vector<Note>& own = notes_[out->storage];
    own.resize(std::max(std::ssize(own), out->view.offset + out->view.extent()));
    const Note* next = notes.data();
    out->view.for_each([&](Index at) { own[at] = has_notes ? *next++ : Note(); });
  }
}

}  // namespace layoutfuzz
