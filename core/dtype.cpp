#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include <layoutfuzz/core/dtype.hpp>

namespace layoutfuzz::core {
namespace {

template <class T>
T get(const std::byte* data, Index position) {
  T value;
  std::memcpy(&value, data + position * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void set(std::byte* data, Index position, T value) {
  std::memcpy(data + position * sizeof(T), &value, sizeof(T));
}

template <class T>
T saturated(double value) {
  if (std::isnan(value)) return 0;
  return static_cast<T>(std::nearbyint(
      std::clamp<double>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max())));
}

// A 16-bit float with that many bits of fraction: 7 for bf16, 10 for f16.
template <int Fraction>
struct Half {
  static constexpr int infinity = 0x7fff >> Fraction << Fraction;
  static constexpr int least_exponent = 1 - (0x3fff >> Fraction);

  static double decode(std::uint16_t bits) {
    const int size = bits & 0x7fff;
    const int field = std::max(size >> Fraction, 1) - 1;
    double value = std::ldexp(size - (field << Fraction), least_exponent + field - Fraction);
    if (size >= infinity) value = size == infinity ? HUGE_VAL : std::nan("");
    return (bits & 0x8000) != 0 ? -value : value;
  }

  static std::uint16_t encode(double value) {
    if (std::isnan(value)) return 0x7fff;
    const double size = std::min(std::fabs(value), 0x1p200);
    const int exponent = size == 0 ? least_exponent : std::max(std::ilogb(size), least_exponent);
    // A carry out of the fraction lands in the exponent's field, which is just right.
    const int bits = ((exponent - least_exponent) << Fraction) +
                     static_cast<int>(std::nearbyint(std::ldexp(size, Fraction - exponent)));
    return static_cast<std::uint16_t>(std::min(bits, infinity) | (std::signbit(value) ? 0x8000 : 0));
  }
};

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
  switch (type) {
    case DType::f32:
      return get<float>(data, position);
    case DType::f64:
      return get<double>(data, position);
    case DType::bf16:
      return Half<7>::decode(get<std::uint16_t>(data, position));
    case DType::f16:
      return Half<10>::decode(get<std::uint16_t>(data, position));
    case DType::s32:
      return get<std::int32_t>(data, position);
    case DType::s8:
      return get<std::int8_t>(data, position);
    case DType::u8:
      break;
  }
  return get<std::uint8_t>(data, position);
}

void store(DType type, std::byte* data, Index position, double value) {
  switch (type) {
    case DType::f32:
      return set(data, position, static_cast<float>(value));
    case DType::f64:
      return set(data, position, value);
    case DType::bf16:
      return set(data, position, Half<7>::encode(value));
    case DType::f16:
      return set(data, position, Half<10>::encode(value));
    case DType::s32:
      return set(data, position, saturated<std::int32_t>(value));
    case DType::s8:
      return set(data, position, saturated<std::int8_t>(value));
    case DType::u8:
      return set(data, position, saturated<std::uint8_t>(value));
  }
}

}  // namespace layoutfuzz::core
