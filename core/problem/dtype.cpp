#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <layoutfuzz/core/dtype.hpp>

namespace layoutfuzz::core {
namespace {

// These three do without libm, whose calls would take most of the time of a conversion.

// To the nearest integer, ties to even, for sizes below 2^51: the sum has no bits for a fraction.
double rounded(double value) { return value + 0x1.8p52 - 0x1.8p52; }

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

int exponent_of(double size) { return static_cast<int>(std::bit_cast<std::uint64_t>(size) >> 52) - 1023; }

// Each format has the type that is `Stored`, and `decode` and `encode` between that and a double.

template <class T>
struct Float {
  using Stored = T;
  static double decode(T stored) { return stored; }
  static T encode(double value) { return static_cast<T>(value); }
};

template <class T>
struct Integer {
  using Stored = T;
  static double decode(T stored) { return stored; }
  static T encode(double value) {
    if (std::isnan(value)) return 0;
    return static_cast<T>(
        rounded(std::clamp<double>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max())));
  }
};

// A 16-bit float with that many bits of fraction: 7 for bf16, 10 for f16.
template <int Fraction>
struct Half {
  using Stored = std::uint16_t;
  static constexpr int infinity = 0x7fff >> Fraction << Fraction;
  static constexpr int least_exponent = 1 - (0x3fff >> Fraction);

  static double decode(std::uint16_t bits) {
    const int size = bits & 0x7fff;
    const int field = std::max(size >> Fraction, 1) - 1;
    double value = (size - (field << Fraction)) * power_of_two(least_exponent + field - Fraction);
    if (size >= infinity) value = size == infinity ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return (bits & 0x8000) != 0 ? -value : value;
  }

  static std::uint16_t encode(double value) {
    if (std::isnan(value)) return 0x7fff;
    const double size = std::min(std::fabs(value), 0x1p200);
    const int exponent = std::max(exponent_of(size), least_exponent);
    // A carry out of the fraction lands in the exponent's field, which is just right.
    const int bits = ((exponent - least_exponent) << Fraction) +
                     static_cast<int>(rounded(size * power_of_two(Fraction - exponent)));
    return static_cast<std::uint16_t>(std::min(bits, infinity) | (std::signbit(value) ? 0x8000 : 0));
  }
};

template <class Visit>
auto with_format(DType type, Visit visit) {
  switch (type) {
    case DType::f32:
      return visit(Float<float>{});
    case DType::f64:
      return visit(Float<double>{});
    case DType::bf16:
      return visit(Half<7>{});
    case DType::f16:
      return visit(Half<10>{});
    case DType::s32:
      return visit(Integer<std::int32_t>{});
    case DType::s8:
      return visit(Integer<std::int8_t>{});
    case DType::u8:
      break;
  }
  return visit(Integer<std::uint8_t>{});
}

template <class Format>
double get(Format /*format*/, const std::byte* data, Index position) {
  typename Format::Stored stored;
  std::memcpy(&stored, data + position * sizeof stored, sizeof stored);
  return Format::decode(stored);
}

template <class Format>
void set(Format /*format*/, std::byte* data, Index position, double value) {
  const typename Format::Stored stored = Format::encode(value);
  std::memcpy(data + position * sizeof stored, &stored, sizeof stored);
}

}  // namespace

std::size_t size_of(DType type) {
  static constexpr std::array<std::size_t, 7> sizes{4, 8, 2, 2, 4, 1, 1};
  return sizes[static_cast<std::size_t>(type)];
}

std::string_view name_of(DType type) {
  static constexpr std::array<std::string_view, 7> names{"f32", "f64", "bf16", "f16", "s32", "s8", "u8"};
  return names[static_cast<std::size_t>(type)];
}

double load(DType type, const std::byte* data, Index position) {
  return with_format(type, [=](auto format) { return get(format, data, position); });
}

void store(DType type, std::byte* data, Index position, double value) {
  with_format(type, [=](auto format) { set(format, data, position, value); });
}

void load(DType type, const std::byte* data, std::span<const Index> positions, double* values) {
  with_format(type, [=](auto format) {
    for (std::size_t i = 0; i < positions.size(); ++i) values[i] = get(format, data, positions[i]);
  });
}

void store(DType type, std::byte* data, std::span<const Index> positions, const double* values) {
  with_format(type, [=](auto format) {
    for (std::size_t i = 0; i < positions.size(); ++i) set(format, data, positions[i], values[i]);
  });
}

void copy_bits(DType type, const std::byte* source, std::span<const Index> from, std::byte* target,
               std::span<const Index> to) {
  with_format(type, [=](auto format) {
    constexpr std::size_t width = sizeof(typename decltype(format)::Stored);
    for (std::size_t i = 0; i < from.size(); ++i)
      std::memcpy(target + to[i] * width, source + from[i] * width, width);
  });
}

}  // namespace layoutfuzz::core
