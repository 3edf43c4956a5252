// An element's bits, read as another type.
#include <cmath>

#include <layoutfuzz/reference/dtype.hpp>

namespace layoutfuzz::reference {
namespace {

// Quiet NaNs that no narrower type converts to, since their lowest bits are set. The first has an element's
// bits above its lowest byte.
constexpr std::uint64_t remembering_nan = 0x7FF8'0000'0000'0001, unknown_nan = 0x7FF8'0000'0000'0002;
constexpr std::uint64_t remembered_bits = 0x0000'00FF'FFFF'FF00;

double value_of_bits(std::uint32_t bits, const Format& format) {
  static_assert(std::endian::native == std::endian::little);
  const double value = format.decode(reinterpret_cast<const std::byte*>(&bits));
  return std::isnan(value) ? std::bit_cast<double>(remembering_nan | std::uint64_t{bits} << 8) : value;
}

// `value` is one of the type's, and no NaN.
std::uint32_t bits_of_value(double value, const Format& format) {
  const std::uint32_t top = 1U << (format.bits - 1), all = top | (top - 1);
  if (format.digits == 0) return static_cast<std::uint32_t>(static_cast<std::int64_t>(value)) & all;
  // Below the sign, a float's size grows with its bits, and the NaNs come last.
  const bool has_sign = format.limits.low < 0;
  std::uint32_t bits = 0;
  for (std::uint32_t bit = has_sign ? top / 2 : top; bit > 0; bit /= 2) {
    if (value_of_bits(bits | bit, format) <= std::fabs(value)) bits |= bit;
  }
  return has_sign && std::signbit(value) ? bits | top : bits;
}

}  // namespace

double recast(double value, DType from, DType to) {
  if (from == to) return value;
  if (!std::isnan(value)) return value_of_bits(bits_of_value(value, format_of(from)), format_of(to));
  const auto nan = std::bit_cast<std::uint64_t>(value);
  if ((nan & ~remembered_bits) != remembering_nan) return std::bit_cast<double>(unknown_nan);
  return value_of_bits(static_cast<std::uint32_t>(nan >> 8), format_of(to));
}

bool is_unknown(double value) { return std::bit_cast<std::uint64_t>(value) == unknown_nan; }

}  // namespace layoutfuzz::reference
