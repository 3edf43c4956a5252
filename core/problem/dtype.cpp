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

template <class Format>
double get(const std::byte* data, Index position) {
  typename Format::Stored stored;
  std::memcpy(&stored, data + position * sizeof stored, sizeof stored);
  return Format::decode(stored);
}

template <class Format>
void set(std::byte* data, Index position, double value) {
  const typename Format::Stored stored = Format::encode(value);
  std::memcpy(data + position * sizeof stored, &stored, sizeof stored);
}

using Positions = std::span<const Index>;

struct Row {
  DType type;
  std::string_view name;
  std::size_t size;
  double (*load)(const std::byte* data, Index position);
  void (*store)(std::byte* data, Index position, double value);
  void (*load_each)(const std::byte* data, Positions positions, double* values);
  void (*store_each)(std::byte* data, Positions positions, const double* values);
  void (*copy_each)(const std::byte* source, Positions from, std::byte* target, Positions to);
};

template <class Format>
constexpr Row row(DType type, std::string_view name) {
  constexpr std::size_t width = sizeof(typename Format::Stored);
  return {type,
          name,
          width,
          get<Format>,
          set<Format>,
          [](const std::byte* data, Positions positions, double* values) {
            for (std::size_t i = 0; i < positions.size(); ++i) values[i] = get<Format>(data, positions[i]);
          },
          [](std::byte* data, Positions positions, const double* values) {
            for (std::size_t i = 0; i < positions.size(); ++i) set<Format>(data, positions[i], values[i]);
          },
          [](const std::byte* source, Positions from, std::byte* target, Positions to) {
            for (std::size_t i = 0; i < from.size(); ++i)
              std::memcpy(target + to[i] * width, source + from[i] * width, width);
          }};
}

constexpr std::array rows{
    row<Float<float>>(DType::f32, "f32"),
    row<Float<double>>(DType::f64, "f64"),
    row<Half<7>>(DType::bf16, "bf16"),
    row<Half<10>>(DType::f16, "f16"),
    row<Integer<std::int32_t>>(DType::s32, "s32"),
    row<Integer<std::int8_t>>(DType::s8, "s8"),
    row<Integer<std::uint8_t>>(DType::u8, "u8"),
};

constexpr const Row& row_of(DType type) { return rows[static_cast<std::size_t>(type)]; }
static_assert(std::all_of(rows.begin(), rows.end(), [](const Row& one) { return &row_of(one.type) == &one; }),
              "a row stands where its type does in the enum");

}  // namespace

std::span<const DType> dtypes() {
  static constexpr auto types = [] {
    std::array<DType, rows.size()> all{};
    std::transform(rows.begin(), rows.end(), all.begin(), [](const Row& one) { return one.type; });
    return all;
  }();
  return types;
}

std::size_t size_of(DType type) { return row_of(type).size; }
std::string_view name_of(DType type) { return row_of(type).name; }

double load(DType type, const std::byte* data, Index position) { return row_of(type).load(data, position); }

void store(DType type, std::byte* data, Index position, double value) {
  row_of(type).store(data, position, value);
}

void load(DType type, const std::byte* data, Positions positions, double* values) {
  row_of(type).load_each(data, positions, values);
}

void store(DType type, std::byte* data, Positions positions, const double* values) {
  row_of(type).store_each(data, positions, values);
}

void copy_bits(DType type, const std::byte* source, Positions from, std::byte* target, Positions to) {
  row_of(type).copy_each(source, from, target, to);
}

}  // namespace layoutfuzz::core
