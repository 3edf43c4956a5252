#include <algorithm>
#include <cmath>

#include <layoutfuzz/reference/dtype.hpp>

namespace layoutfuzz::reference {
namespace {

constexpr Format single = format_of(DType::f32);

// The value of a float format that `round` picks, which takes a number to a whole one.
template <class Round>
double rounded_to(const Format& format, double value, Round round) {
  const bool is_small_integer =
      format.digits >= 8 && std::fabs(value) <= 256 && value == static_cast<int>(value);
  if (is_small_integer || std::isnan(value)) return value;
  double rounded = value;
  if (std::isfinite(value) && value != 0) {
    const int last_digit = std::max(std::ilogb(value) + 1 - format.digits, format.least_exponent);
    rounded = std::ldexp(round(std::ldexp(value, -last_digit)), last_digit);
  }
  if (!format.has_infinity) return std::clamp(rounded, format.limits.low, format.limits.high);
  return format.limits.contains(rounded) ? rounded : value * infinity;
}

}  // namespace

std::int64_t bytes_for(DType type, std::int64_t elements) {
  return (elements * static_cast<std::int64_t>(format_of(type).bits) + 7) / 8;
}

std::size_t size_of(DType type) { return bytes_for(type, 1); }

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

bool has_room_for(Number number, DType type) {
  const Format& format = format_of(type);
  return is_integer(type) || format.has_infinity ||
         (format.limits.contains(number.value - number.bound) &&
          format.limits.contains(number.value + number.bound));
}

}  // namespace layoutfuzz::reference
