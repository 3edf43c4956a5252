#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/random.hpp>

#include "harness/language/deck.hpp"
#include "harness/language/palette_array.hpp"

namespace layoutfuzz {
namespace {

// The multiples of `multiple=` that lie in the range: `first`, `first + 1` and so on, times that.
struct Choices {
  Index first;
  Index size;
};

Choices choices_of(const Step& step, DType dtype, Index size) {
  // Large arrays get smaller numbers, so that sums over them stay exact in f32.
  const double reach = size > 1 << 20 ? 2 : 12;
  std::vector<double> range = step.value(step.has("exponents") ? "exponents" : "range").numbers;
  if (range.empty()) {
    const auto [least, greatest] = limits_of(dtype);
    range = {std::max(-reach, std::ceil(least)), std::min(least < 0 ? reach : 2 * reach, greatest)};
  }
  const double multiple = step.value("multiple").numbers[0];
  const double first = std::ceil(range[0] / multiple);
  return {static_cast<Index>(first), static_cast<Index>(std::floor(range[1] / multiple) - first) + 1};
}

// Gives the number of each choice.
auto numbers_of(const Step& step, DType dtype, Index first) {
  // Most types hold every integer of this size that lies in their range.
  const double exact_to = is_integer(dtype) || format_of(dtype).digits >= 8 ? 256 : 0;
  return [=, multiple = step.integer("multiple"), are_exponents = step.has("exponents"),
          divisor = step.value("divisor").numbers[0]](Index choice) {
    const auto value = static_cast<double>((first + choice) * multiple);
    if (divisor != 1) return nearest(value / divisor, dtype);
    return are_exponents ? std::exp2(value) : std::fabs(value) <= exact_to ? value : nearest(value, dtype);
  };
}

}  // namespace

void check_fill(const Step& step, DType dtype) {
  const Signature s{step};
  if (step.has("values") &&
      (step.has("fill") || step.has("range") || step.has("multiple") || step.has("exponents")))
    s.fail("values= cannot go with fill=, range=, exponents= or multiple=");
  if (step.integer("divisor") != 1 && (step.has("values") || step.has("exponents")))
    s.fail("divisor= cannot go with values= or exponents=");
  if (step.has("range") && step.has("exponents")) s.fail("range= cannot go with exponents=");
  for (const std::string key : {"range", "exponents"}) {
    if (step.has(key) && step.value(key).numbers.size() != 2)
      s.fail(fmt::format("{0} needs two numbers, as in {0}=-3,3", key));
  }
  const auto fits = [&](double value) {
    return std::isinf(value)
               ? format_of(dtype).has_infinity
               : limits_of(dtype).contains(value) && (!is_integer(dtype) || value == std::floor(value));
  };
  for (const char* key : {"values", "range"}) {
    for (const double value : step.value(key).numbers) {
      if (!fits(value)) s.fail(fmt::format("{}: {} does not fit {}", key, value, name_of(dtype)));
    }
  }
  for (const double exponent : step.value("exponents").numbers) {
    const double power = std::exp2(exponent);
    if (!std::isnormal(power) || nearest(power, dtype) != power)
      s.fail(fmt::format("exponents: 2^{} does not fit {}", exponent, name_of(dtype)));
  }
  if (choices_of(step, dtype, 0).size < 1)
    s.fail("the range holds no multiple of " + std::to_string(step.integer("multiple")));
}

std::vector<double> fill(const Step& step, DType dtype, Index size) {
  std::vector<double> values(size);
  if (const std::vector<double>& listed = step.value("values").numbers; !listed.empty()) {
    for (Index i = 0; i < size; ++i) values[i] = nearest(listed[i % std::ssize(listed)], dtype);
    return values;
  }
  const auto [first, choices] = choices_of(step, dtype, size);
  const auto number = numbers_of(step, dtype, first);
  if (choices > largest_deck) {
    Random random(fill_seed(step));
    for (double& value : values) value = number(random.below(choices));
    return values;
  }
  std::vector<std::uint8_t> cards(size);
  deal(fill_seed(step), choices, cards);
  std::ranges::transform(cards, values.begin(), number);
  return values;
}

std::shared_ptr<const PaletteArray> palette_fill(const Step& step, DType dtype, Index size) {
  const std::vector<double>& listed = step.value("values").numbers;
  const auto [first, choices] =
      listed.empty() ? choices_of(step, dtype, size) : Choices{0, std::ssize(listed)};
  if (choices > largest_deck) return nullptr;
  PaletteArray palette{{}, std::vector<std::uint8_t>(size)};
  const auto number = numbers_of(step, dtype, first);
  for (Index i = 0; i < choices; ++i)
    palette.numbers.push_back(listed.empty() ? number(i) : nearest(listed[i], dtype));
  if (listed.empty()) deal(fill_seed(step), choices, palette.codes);
  for (Index i = 0; !listed.empty() && i < size; ++i)
    palette.codes[i] = static_cast<std::uint8_t>(i % choices);
  return std::make_shared<const PaletteArray>(std::move(palette));
}

Index fill_seed(const Step& step) { return step.has("fill") ? step.integer("fill") : hash_of(step.result()); }

}  // namespace layoutfuzz
