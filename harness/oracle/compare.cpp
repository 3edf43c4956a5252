#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include <layoutfuzz/harness/compare.hpp>

#include "harness/oracle/bitcast.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t shown_elements = 8;
constexpr Index mapped_elements = 4096;

class Mismatches {
 public:
  Mismatches(FindingKind kind, const ArrayInfo& array, const Shape& shape)
      : kind_(kind), array_(array), shape_(shape) {}

  void add(Index position, double expected, double actual, double bound = 0) {
    if (!failure_) {
      failure_ = {.kind = kind_,
                  .array = array_.name,
                  .shape = shape_,
                  .map = std::string(std::min(count(shape_), mapped_elements), '.')};
    }
    ++failure_->bad_elements;
    if (position < mapped_elements) failure_->map[position] = 'x';
    if (failure_->elements.size() < shown_elements)
      failure_->elements.push_back({reference::coordinates(position, shape_), expected, actual, bound});
  }

  std::optional<Failure> take(std::string_view what) {
    if (failure_)
      failure_->message = fmt::format("{} of {} elements of '{}' {}", failure_->bad_elements, count(shape_),
                                      array_.name, what);
    return std::move(failure_);
  }

 private:
  FindingKind kind_;
  const ArrayInfo& array_;
  const Shape& shape_;
  std::optional<Failure> failure_;
};

// What is promised of an element that came out as `actual`. An integer type hides an overflow by saturating.
reference::Number promised(reference::Number number, double actual, DType dtype) {
  return number.specified() || is_integer(dtype) || !std::isfinite(actual) ? number : number.if_finite();
}

}  // namespace

reference::Interval stored_range(const reference::Result& expected, DType dtype) {
  const reference::Number low = expected.range.low, high = expected.range.high;
  return {low.specified() ? storable(low, dtype).low : -reference::infinity,
          high.specified() ? storable(high, dtype).high : reference::infinity};
}

std::optional<Failure> compare_result(const ArrayInfo& array, const reference::Result& expected,
                                      std::span<const double> actual) {
  Mismatches wrong(FindingKind::value, array, array.shape());
  const bool is_whole = is_integer(array.dtype);
  const auto [least, greatest] = limits_of(array.dtype);
  for (Index i = 0; i < std::ssize(actual); ++i) {
    // The value itself passes whatever the bound, and so does either integer next to it.
    const double ideal = expected.numbers[i].value;
    if (is_whole ? std::fabs(actual[i] - std::min(std::max(ideal, least), greatest)) < 1 : actual[i] == ideal)
      continue;
    const reference::Number number = promised(expected.numbers[i], actual[i], array.dtype);
    if (!number.specified()) continue;
    const reference::Interval allowed = storable(number, array.dtype);
    if (allowed.contains(actual[i])) continue;
    const double value = nearest(number.value, array.dtype);
    wrong.add(i, value, actual[i],
              allowed.low == allowed.high ? 0 : std::max(allowed.high - value, value - allowed.low));
  }
  return wrong.take("are wrong");
}

std::optional<Failure> compare_range(const ArrayInfo& array, const reference::Result& expected,
                                     std::span<const double> actual) {
  if (std::isinf(expected.range.low) && std::isinf(expected.range.high)) return std::nullopt;
  const reference::Interval range = stored_range(expected, array.dtype);
  Mismatches wrong(FindingKind::range, array, array.shape());
  for (Index i = 0; i < std::ssize(actual); ++i) {
    const reference::Number number = expected.numbers[i];
    if (!range.contains(actual[i]) && number.specified())
      wrong.add(i, nearest(number.value, array.dtype), actual[i], number.bound);
  }
  std::optional<Failure> failure = wrong.take("are within their bounds, but outside the function's range");
  if (failure) failure->message += fmt::format(", {:g} to {:g}", expected.range.low, expected.range.high);
  return failure;
}

Index count_left_out(const ArrayInfo& array, const reference::Result& expected,
                     std::span<const double> actual) {
  Index left_out = 0;
  for (Index i = 0; i < std::ssize(actual); ++i) {
    if (!expected.numbers[i].specified())
      left_out += promised(expected.numbers[i], actual[i], array.dtype).specified() ? 0 : 1;
  }
  return left_out;
}

std::optional<Failure> compare_kept(const ArrayInfo& array, const Expected& state,
                                    std::span<const double> actual, FindingKind kind) {
  const Expected recast = array.is_bitcast() ? seen_through(array, state) : Expected();
  const Expected& storage = array.is_bitcast() ? recast : state;
  if (actual.empty() ||
      (array.view.contiguous() &&
       std::memcmp(actual.data(), &storage.values[array.view.offset], actual.size_bytes()) == 0))
    return std::nullopt;
  Mismatches wrong(kind, array, array.shape());
  Index next = 0;
  array.view.for_each([&](Index position) {
    const Index i = next++;
    const double expected = storage.values[position];
    if (actual[i] == expected || (std::isnan(actual[i]) && std::isnan(expected))) return;
    // A reorder may flush a subnormal number.
    const bool flushed = actual[i] == 0 && std::fabs(expected) < 0x1p-126;
    if (!flushed && storage.is_defined(position) && !reference::is_unknown(expected))
      wrong.add(i, expected, actual[i]);
  });
  return wrong.take(kind == FindingKind::bystander ? "changed, though the step does not write them"
                                                   : "are wrong");
}

std::optional<Failure> compare_padding(const ArrayInfo& array, const Contents& contents) {
  Mismatches wrong(FindingKind::padding, array, contents.padded_dims);
  for (const auto& [position, value] : contents.dirty_padding) wrong.add(position, 0, value);
  return wrong.take("(padding included) lie in its padding and are not zero");
}

}  // namespace layoutfuzz
