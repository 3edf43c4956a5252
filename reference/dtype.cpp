#include <algorithm>
#include <cmath>
#include <limits>

#include <layoutfuzz/reference/dtype.hpp>

namespace layoutfuzz::reference {
namespace {

struct Format {
  std::size_t bytes;
  int digits;          // significant bits; 0 for an integer
  int least_exponent;  // of the smallest subnormal
  Interval limits;
};

constexpr double f64_max = std::numeric_limits<double>::max();
constexpr std::array<Format, 7> formats{{
    {4, 24, -149, {-0x1.fffffep127, 0x1.fffffep127}},
    {8, 53, -1074, {-f64_max, f64_max}},
    {2, 8, -133, {-0x1.fep127, 0x1.fep127}},
    {2, 11, -24, {-65504, 65504}},
    {4, 0, 0, {-0x1p31, 0x1p31 - 1}},
    {1, 0, 0, {-128, 127}},
    {1, 0, 0, {0, 255}},
}};

const Format& format_of(DType type) { return formats[static_cast<std::size_t>(type)]; }

}  // namespace

std::size_t size_of(DType type) { return format_of(type).bytes; }

Interval limits_of(DType type) { return format_of(type).limits; }

double nearest(double value, DType type) {
  const Format& format = format_of(type);
  if (is_integer(type)) return std::clamp(std::nearbyint(value), format.limits.low, format.limits.high);
  if (type == DType::f64 || !std::isfinite(value) || value == 0) return value;
  if (type == DType::f32 && format.limits.contains(value)) return static_cast<float>(value);
  // Eight bits are the fewest that a float type has.
  if (std::fabs(value) <= 256 && value == static_cast<int>(value)) return value;
  const int last_digit = std::max(std::ilogb(value) + 1 - format.digits, format.least_exponent);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_digit)), last_digit);
  return format.limits.contains(rounded) ? rounded : value * std::numeric_limits<double>::infinity();
}

Interval storable(Number number, DType type) {
  double low = number.value - number.bound;
  double high = number.value + number.bound;
  if (is_integer(type)) {
    // The greatest f32 below 2^31 is where a conversion through f32 saturates.
    low = std::min(std::floor(low), 2147483520.0);
    high = std::ceil(high);
  }
  return {nearest(low, type), nearest(high, type)};
}

}  // namespace layoutfuzz::reference
