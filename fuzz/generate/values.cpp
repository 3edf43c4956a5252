#include "fuzz/generate/values.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

namespace layoutfuzz {
namespace {

// Of the arrays with unusual values. Results that overflow leave the steps after them unchecked, so few.
constexpr int long_tail_percent = 10;

enum class Magnitude { any, moderate, greatest, least, integer_limit, ordinary };
constexpr std::array magnitude_weights{5, 2, 2, 1, 2, 1};

// Two digits and an exponent, so that it prints short.
double decimal(Random& random, Index least_exponent, Index greatest_exponent) {
  const Index digits = random.between(10, 99), exponent = random.between(least_exponent, greatest_exponent);
  return std::strtod((std::to_string(digits) + "e" + std::to_string(exponent - 1)).c_str(), nullptr);
}

double draw_size(Random& random, Magnitude magnitude, const reference::Format& format) {
  const double least = std::ldexp(1, format.least_exponent), greatest = format.limits.high;
  const auto decade = [](double size) { return static_cast<Index>(std::floor(std::log10(size))); };
  switch (magnitude) {
    case Magnitude::any:
      return decimal(random, decade(least), decade(greatest));
    case Magnitude::moderate:
      return decimal(random, 1, 2);
    case Magnitude::greatest:
      return random.percent(30) ? greatest : decimal(random, decade(greatest) - 1, decade(greatest));
    case Magnitude::least:  // subnormal, or just normal
      return std::ldexp(least, static_cast<int>(random.below(format.digits + 4)));
    case Magnitude::integer_limit: {  // where f32 stops holding every integer, and where s32 ends
      const double limit = random.pick({0x1p24, 0x1p31});
      return limit + static_cast<double>(random.pick({-128, -2, -1, 0, 1, 2, 256}));
    }
    case Magnitude::ordinary:
      break;
  }
  return static_cast<double>(random.between(0, 12));
}

}  // namespace

void draw_long_tail(Random& random, DType dtype, Step& step) {
  const reference::Interval limits = limits_of(dtype);
  // The oracle follows no arithmetic beyond the range of f32, so most of f64 stays within it.
  const bool narrowed = limits.high > reference::overflow && random.percent(80);
  const reference::Format& format = format_of(narrowed ? DType::f32 : dtype);
  const auto draw_magnitude = [&] { return static_cast<Magnitude>(random.weighted(magnitude_weights)); };
  const Magnitude usual = draw_magnitude();
  const int strays = random.pick({0, 50}), negatives = limits.low < 0 ? random.pick({0, 50, 50, 100}) : 0;
  for (Index i = random.pick({1, 5, 7, 11}); i > 0; --i) {
    const double size = draw_size(random, random.percent(strays) ? draw_magnitude() : usual, format);
    const double value =
        std::clamp(random.percent(negatives) ? -size : size, format.limits.low, format.limits.high);
    step.keys["values"].numbers.push_back(is_integer(dtype) ? std::round(value) : value);
  }
}

void draw_infinities(Random& random, Step& step, bool as_mask) {
  std::vector<double>& numbers = step.keys["values"].numbers;
  const int negatives = as_mask ? 100 : random.pick({0, 50, 100, 100}), more = random.pick({0, 30});
  const bool has_zeros = as_mask && random.percent(60);
  for (Index i = random.pick({3, 5, 7, 11, 37}); i > 0; --i) {
    const double infinite = random.percent(negatives) ? -reference::infinity : reference::infinity;
    numbers.push_back(numbers.empty() || random.percent(more) ? infinite
                      : has_zeros                             ? 0
                                                              : static_cast<double>(random.between(-6, 6)));
  }
  random.shuffle(numbers);
}

void draw_unusual_values(Random& random, DType dtype, Step& step) {
  if (random.percent(long_tail_percent)) return draw_long_tail(random, dtype, step);
  // Far enough to saturate a byte, or with fractions to round.
  const auto limits = limits_of(dtype);
  if (is_integer(dtype) || random.percent(40)) {
    step.set("range", {static_cast<Index>(std::max(std::ceil(limits.low), -300.0)),
                       static_cast<Index>(std::min(limits.high, 300.0))});
  } else {
    const double unit = random.pick({4, 10});
    for (Index i = random.pick({5, 7, 11}); i > 0; --i)
      step.keys["values"].numbers.push_back(
          std::clamp(static_cast<double>(random.between(-40, 40)) / unit, limits.low, limits.high));
  }
}

}  // namespace layoutfuzz
