#include <algorithm>
#include <cmath>

#include <layoutfuzz/reference/dtype.hpp>

namespace layoutfuzz::reference {
namespace {

constexpr Format single = format_of(DType::f32);

// The value of a float format that `round` picks, which takes a number to a whole one.
template <class Round>
double rounded_to(const Format& format, double value, Round round) {
  // Eight bits are the fewest that a float type has.
  if (!std::isfinite(value) || (std::fabs(value) <= 256 && value == static_cast<int>(value))) return value;
  const int last_digit = std::max(std::ilogb(value) + 1 - format.digits, format.least_exponent);
  const double rounded = std::ldexp(round(std::ldexp(value, -last_digit)), last_digit);
  return format.limits.contains(rounded) ? rounded : value * infinity;
}

}  // namespace

std::size_t size_of(DType type) { return format_of(type).bits / 8; }

Interval limits_of(DType type) { return format_of(type).limits; }

double nearest(double value, DType type) {
  const Format& format = format_of(type);
  if (is_integer(type)) return std::clamp(std::nearbyint(value), format.limits.low, format.limits.high);
  if (format.digits == std::numeric_limits<double>::digits) return value;
  if (format.digits == single.digits && format.limits.contains(value)) return static_cast<float>(value);
  return rounded_to(format, value, [](double x) { return std::nearbyint(x); });
}

Interval storable(Number number, DType type) {
  const Format& format = format_of(type);
  const double low = number.value - number.bound;
  const double high = number.value + number.bound;
  if (is_integer(type)) {
    // The greatest f32 below 2^31 is where a conversion through f32 saturates.
    return {nearest(std::min(std::floor(low), 2147483520.0), type), nearest(std::ceil(high), type)};
  }
  if (format.digits >= single.digits) return {nearest(low, type), nearest(high, type)};
  return {rounded_to(format, low, [](double x) { return std::floor(x); }),
          rounded_to(format, high, [](double x) { return std::ceil(x); })};
}

}  // namespace layoutfuzz::reference
