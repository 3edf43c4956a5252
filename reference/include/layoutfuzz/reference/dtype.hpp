#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <limits>
#include <string_view>

#include <layoutfuzz/reference/number.hpp>

namespace layoutfuzz::reference {

/// A closed range of values.
struct Interval {
  double low = 0;
  double high = 0;

  bool contains(double value) const { return low <= value && value <= high; }
};

inline constexpr double infinity = std::numeric_limits<double>::infinity();

namespace decode {

template <class Native>
Native bits_at(const std::byte* element) {
  Native bits;
  std::memcpy(&bits, element, sizeof bits);
  return bits;
}

template <class Native>
double native(const std::byte* element) {
  return bits_at<Native>(element);
}

inline double bf16(const std::byte* element) {
  return std::bit_cast<float>(std::uint32_t{bits_at<std::uint16_t>(element)} << 16);
}

inline double f16_of(int bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size =
      exponent == 0 ? fraction * 0x1p-24 : (1024 + fraction) * 0x1p-25 * static_cast<double>(1U << exponent);
  if (exponent == 31) size = fraction == 0 ? infinity : std::numeric_limits<double>::quiet_NaN();
  return bits >= 0x8000 ? -size : size;
}

inline double f16(const std::byte* element) { return f16_of(bits_at<std::uint16_t>(element)); }

inline double f8_e5m2(const std::byte* element) { return f16_of(bits_at<std::uint8_t>(element) << 8); }

inline double f8_e4m3(const std::byte* element) {
  const int bits = bits_at<std::uint8_t>(element), exponent = bits >> 3 & 15, fraction = bits & 7;
  if ((bits & 127) == 127) return std::numeric_limits<double>::quiet_NaN();
  const double size = exponent == 0 ? fraction * 0x1p-9 : (8 + fraction) * 0x1p-10 * (1 << exponent);
  return bits >= 128 ? -size : size;
}

inline double e8m0(const std::byte* element) {
  const int bits = bits_at<std::uint8_t>(element);
  return bits == 255 ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1, bits - 127);
}

// An element of four bits is the low half of its byte.

inline double u4(const std::byte* element) { return bits_at<std::uint8_t>(element) & 15; }

inline double s4(const std::byte* element) { return u4(element) < 8 ? u4(element) : u4(element) - 16; }

inline double f4_e2m1(const std::byte* element) {
  const auto bits = bits_at<std::uint8_t>(element);
  const double size = std::array{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0}[bits & 7];
  return (bits & 8) != 0 ? -size : size;
}

}  // namespace decode

/// All that the reference and the oracle know of a type.
struct Format {
  std::string_view name;
  std::size_t bits;
  int digits;          ///< significant bits; 0 for an integer
  int least_exponent;  ///< of the smallest positive value
  Interval limits;     ///< the least and the greatest finite value
  double (*decode)(const std::byte* element);
  bool has_infinity = false;
};

enum class DType { f32, f64, bf16, f16, s32, s8, u8, s4, u4, f8_e4m3, f8_e5m2, f4_e2m1, e8m0 };

/// One row a type, in the order of the enum.
inline constexpr std::array formats{
    Format{"f32", 32, 24, -149, {-0x1.fffffep127, 0x1.fffffep127}, decode::native<float>, true},
    Format{"f64",
           64,
           53,
           -1074,
           {-0x1.fffffffffffffp1023, 0x1.fffffffffffffp1023},
           decode::native<double>,
           true},
    Format{"bf16", 16, 8, -133, {-0x1.fep127, 0x1.fep127}, decode::bf16, true},
    Format{"f16", 16, 11, -24, {-65504, 65504}, decode::f16, true},
    Format{"s32", 32, 0, 0, {-0x1p31, 0x1p31 - 1}, decode::native<std::int32_t>},
    Format{"s8", 8, 0, 0, {-128, 127}, decode::native<std::int8_t>},
    Format{"u8", 8, 0, 0, {0, 255}, decode::native<std::uint8_t>},
    Format{"s4", 4, 0, 0, {-8, 7}, decode::s4},
    Format{"u4", 4, 0, 0, {0, 15}, decode::u4},
    Format{"f8_e4m3", 8, 4, -9, {-448, 448}, decode::f8_e4m3},
    Format{"f8_e5m2", 8, 3, -16, {-57344, 57344}, decode::f8_e5m2, true},
    Format{"f4_e2m1", 4, 2, -1, {-6, 6}, decode::f4_e2m1},
    Format{"e8m0", 8, 1, -127, {0x1p-127, 0x1p127}, decode::e8m0},
};

constexpr const Format& format_of(DType type) { return formats[static_cast<std::size_t>(type)]; }

/// The names of the types, in the order of the enum.
inline constexpr auto dtype_names = [] {
  std::array<std::string_view, formats.size()> names;
  for (std::size_t i = 0; i < formats.size(); ++i) names[i] = formats[i].name;
  return names;
}();

inline std::string_view name_of(DType type) { return format_of(type).name; }
inline bool is_integer(DType type) { return format_of(type).digits == 0; }
inline bool is_int8(DType type) { return type == DType::s8 || type == DType::u8; }

/// The bytes that so many elements take. Two of four bits share one, the first in its low half.
std::int64_t bytes_for(DType type, std::int64_t elements);
std::size_t size_of(DType type);

/// The least and the greatest finite value of a type.
Interval limits_of(DType type);

/// The value of `type` nearest to `value`, ties to even. Beyond its limits that is infinity, if it has one.
double nearest(double value, DType type);

/// What storing `number` as `type` may leave. A type narrower than f32 may take either neighbour of
/// a value that it does not hold, as oneDNN documents.
Interval storable(Number number, DType type);

/// Whether anything is promised of storing it. A float type without infinities promises nothing beyond its
/// limits.
bool has_room_for(Number number, DType type);

/// The value of type `to` that has the bits of `value` as `from`, a type of the same width. A NaN that comes
/// of this remembers its bits, so the way back is exact. Any other NaN gives a value that `is_unknown`.
double recast(double value, DType from, DType to);

/// Whether it stands for an element that may hold anything. It is a NaN.
bool is_unknown(double value);

}  // namespace layoutfuzz::reference
