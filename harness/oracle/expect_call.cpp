#include "harness/oracle/expect_call.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/compare.hpp>
#include <layoutfuzz/harness/fill.hpp>

#include "harness/language/palette_array.hpp"
#include "harness/oracle/bitcast.hpp"
#include "harness/oracle/folding.hpp"

namespace layoutfuzz {
namespace {

// All that an array of that type may hold of a number. A subject may keep a float wider than its type, so the
// number itself is among that. NaN if it may have overflowed.
std::pair<double, float> as_stored(reference::Number number, DType dtype) {
  if (!number.specified()) return {number.value, 0};
  auto [low, high] = storable(number, dtype);
  if (!is_integer(dtype) && !number.is_infinite()) {
    low = std::min(low, number.value - number.bound);
    high = std::max(high, number.value + number.bound);
  }
  if (low == high) return {low, 0};
  const double half = high / 2 - low / 2;
  if (!(half < reference::overflow)) return {NAN, 0};
  const auto bound = static_cast<float>(half);
  return {low + half, bound < half ? std::nextafter(bound, HUGE_VALF) : bound};
}

void store(const reference::Result& result, const ArrayInfo& out, Expected& storage) {
  const reference::Number* next = result.numbers.data();
  const bool is_bitcast = out.is_bitcast();
  out.view.for_each([&](Index position) {
    const auto [value, bound] = as_stored(*next++, out.dtype);
    storage.values[position] = is_bitcast ? unseen_storage_value(out, value, bound) : value;
    // With any bounds, a view as another type takes the sign of each zero to be in doubt.
    if (bound > 0 || (value == 0 && !is_integer(out.dtype))) storage.bounds.resize(storage.values.size());
    if (!storage.bounds.empty()) storage.bounds[position] = is_bitcast ? 0 : bound;
    if (!storage.defined.empty()) storage.defined[position] = true;
  });
}

std::optional<Expectation> expect_folded(const Call& inner, std::span<const ArrayInfo* const> folded,
                                         std::vector<Expected>& storages, bool infinities) {
  std::map<int, std::vector<float>> bounds;
  for (const ArrayInfo* operand : folded) {
    Expected& storage = storages[operand->storage];
    const bool is_plain = !is_integer(operand->dtype) && !operand->is_bitcast() && !storage.palette;
    if (!is_plain || !bounds.try_emplace(operand->storage, storage.bounds).second) continue;
    storage.bounds.resize(storage.values.size());
    for (std::size_t i = 0; i < storage.values.size(); ++i) {
      if (const double size = std::fabs(storage.values[i]); size <= reference::overflow)
        storage.bounds[i] += static_cast<float>(folding_ulps * reference::ulp * size);
    }
  }
  std::optional<Expectation> expected = expect(inner, storages, infinities);
  for (auto& [id, own] : bounds) storages[id].bounds = std::move(own);
  return expected;
}

// A bound that has grown so far lets nearly any result pass.
bool is_vague(reference::Number number) { return number.bound > std::max(1.0, std::fabs(number.value)); }

}  // namespace

CallExpectation::CallExpectation(const Call& call, std::vector<Expected>& storages, bool infinities)
    : call_(call), storages_(storages), changed_(call.results), regrouping_(call) {
  auto folded = folded_operands(call);
  for (const Call& inner : call.inlined) {
    if (is_defined_) run(inner, folded[&inner], infinities);
  }
  for (const ArrayInfo* input : call.inputs) {
    if (before_.contains(input->storage) && std::ranges::count(changed_, input) == 0)
      changed_.push_back(input);
  }
  // What has been adopted in its storage's own type has certain bits.
  std::stable_partition(changed_.begin(), changed_.end(),
                        [](const ArrayInfo* array) { return !array->is_bitcast(); });
  for (const ArrayInfo* array : changed_) {
    Expected& storage = storages_[array->storage];
    if (storage.palette) storage.values = std::exchange(storage.palette, nullptr)->values();
  }
}

void CallExpectation::run(const Call& inner, std::span<const ArrayInfo* const> folded, bool infinities) {
  const Step& step = inner.step;
  if (step.op->form == Form::array) {
    storages_[made_.emplace_back(inner.output->storage)].values =
        fill(step, inner.output->dtype, count(inner.output->shape()));
    return;
  }
  if (!step.op->computes() || step.request == Request::null) return;
  std::optional<Expectation> expected = expect_folded(inner, folded, storages_, infinities);
  is_defined_ = expected.has_value();
  if (expected) regrouping_.allow_for(inner, storages_, *expected);
  for (std::size_t i = 0; expected && i < inner.results.size(); ++i) {
    const ArrayInfo& out = *inner.results[i];
    Expected& storage = storages_[out.storage];
    if (inner.makes(i)) {
      made_.push_back(out.storage);
      storage.values.resize(count(out.shape()));
    } else if (std::ranges::count(call_.inputs, out.storage, &ArrayInfo::storage) > 0) {
      before_.try_emplace(out.storage, storage);
    }
    if (storage.palette) storage.values = std::exchange(storage.palette, nullptr)->values();
    storage.wild = storage.wild || expected->wild;
    store(expected->results[i], out, storage);
  }
}

bool CallExpectation::is_wild() const {
  return std::ranges::any_of(changed_,
                             [&](const ArrayInfo* array) { return storages_[array->storage].wild; });
}

reference::Result CallExpectation::of(const ArrayInfo& array) const {
  const Expected recast = array.is_bitcast() ? seen_through(array, storages_[array.storage]) : Expected();
  const Expected& storage = array.is_bitcast() ? recast : storages_[array.storage];
  reference::Result result(array.shape());
  reference::Number* next = result.numbers.data();
  array.view.for_each([&](Index position) {
    reference::Number& number = *next++;
    number.value = storage.is_defined(position) ? storage.values[position] : NAN;
    if (!number.specified()) return;
    if (!storage.bounds.empty()) number.bound = storage.bounds[position];
    // A reorder may flush a subnormal number.
    if (number.value != 0 && std::fabs(number.value) < 0x1p-126) number.bound += 0x1p-126F;
  });
  return result;
}

std::optional<Failure> CallExpectation::compare_and_adopt(const ArrayInfo& array,
                                                          std::span<const double> actual, Outcome& outcome) {
  const reference::Result expected = of(array);
  if (std::optional<Failure> failure = compare_result(array, expected, actual)) {
    if (!call_.step.makes(array.name)) {
      failure->kind = FindingKind::argument;
      failure->message += " after the call, which writes to this argument's storage";
    }
    return failure;
  }
  const Index left_out =
      count_left_out(array, expected, actual) + std::ranges::count_if(expected.numbers, is_vague);
  outcome.left_out += left_out;
  outcome.compared += std::ssize(actual) - left_out;
  Expected& storage = storages_[array.storage];
  const double* next = actual.data();
  array.view.for_each([&](Index position) {
    storage.values[position] = storage_value(array, *next++);
    if (!storage.bounds.empty()) storage.bounds[position] = 0;
  });
  return std::nullopt;
}

void CallExpectation::take_back() {
  for (auto& [id, earlier] : before_) storages_[id] = std::move(earlier);
  finish();
}

void CallExpectation::finish() {
  for (const auto& [id, earlier] : before_) storages_[id].bounds.clear();
  for (const int id : made_) {
    Expected& storage = storages_[id];
    storage.bounds.clear();
    // What lies beside a view that is returned is nobody's concern.
    std::vector<bool> seen(storage.values.size(), false);
    for (const ArrayInfo* result : call_.results) {
      if (result->storage == id && !seen.empty())
        result->view.for_each([&](Index position) { seen[position] = true; });
    }
    if (std::ranges::count(call_.results, id, &ArrayInfo::storage) == 0) {
      storage = {};
    } else if (std::find(seen.begin(), seen.end(), false) != seen.end()) {
      storage.defined = std::move(seen);
    }
  }
}

std::optional<Failure> compare_aliasing(
    const Call& call, const std::vector<const ArrayInfo*>& live,
    const std::function<std::optional<std::uintptr_t>(const ArrayInfo&)>& storage_of) {
  const auto identity = [&](const ArrayInfo* array) {
    return count(array->shape()) > 0 ? storage_of(*array) : std::nullopt;
  };
  std::vector<std::optional<std::uintptr_t>> identities;
  if (!call.results.empty()) std::ranges::transform(live, std::back_inserter(identities), identity);
  for (const ArrayInfo* result : call.results) {
    const std::optional<std::uintptr_t> own = identity(result);
    for (std::size_t i = 0; own && i < live.size(); ++i) {
      const bool should_share = live[i]->storage == result->storage;
      if (!identities[i] || (identities[i] == own) == should_share) continue;
      return Failure{
          .kind = FindingKind::aliasing,
          .message =
              should_share
                  ? fmt::format("'{}' should share its storage with '{}', but is a copy", result->name,
                                live[i]->name)
                  : fmt::format("'{}' shares its storage with '{}', so a write to one would reach the other",
                                result->name, live[i]->name),
          .array = result->name};
    }
  }
  return std::nullopt;
}

Outcome folded(Outcome outcome, const std::vector<int>& origins) {
  std::vector<StepRecord> records;
  for (StepRecord& record : outcome.records) {
    record.step = origins[record.step];
    if (records.empty() || records.back().step != record.step) {
      records.push_back(std::move(record));
      continue;
    }
    if (records.back().skipped.empty()) records.back().skipped = record.skipped;
    records.back().unchecked = records.back().unchecked || record.unchecked;
  }
  outcome.records = std::move(records);
  if (outcome.failure) outcome.failure->step = origins[outcome.failure->step];
  if (outcome.steps > 0) outcome.steps = origins[outcome.steps - 1] + 1;
  return outcome;
}

}  // namespace layoutfuzz
