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

template <int Least>
struct Nibble {
  using Stored = std::uint8_t;
  static constexpr int width = 4;
  static double decode(std::uint8_t bits) { return (bits - Least) % 16 + Least; }
  static std::uint8_t encode(double value) {
    return static_cast<std::uint8_t>(std::clamp<int>(Integer<std::int8_t>::encode(value), Least, Least + 15) &
                                     15);
  }
};

// A float of so many bits, with that many of them for the fraction. `Greatest` is the code of its greatest
// finite number. With an `Infinity` the next code is that, and any further ones are NaNs.
template <class Bits, int Width, int Fraction, int Greatest, bool Infinity>
struct Small {
  using Stored = Bits;
  static constexpr int width = Width, sign = 1 << (Width - 1);
  static constexpr int least_exponent = 1 - ((sign - 1) >> (Fraction + 1));

  static double decode(Bits bits) {
    const int size = bits & (sign - 1);
    const int field = std::max(size >> Fraction, 1) - 1;
    double value = (size - (field << Fraction)) * power_of_two(least_exponent + field - Fraction);
    if (size > Greatest)
      value = Infinity && size == Greatest + 1 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return (bits & sign) != 0 ? -value : value;
  }

  static Bits encode(double value) {
    if (std::isnan(value)) return sign - 1;
    const double size = std::min(std::fabs(value), 0x1p200);
    const int exponent = std::max(exponent_of(size), least_exponent);
    // A carry out of the fraction lands in the exponent's field, which is just right.
    const int bits = ((exponent - least_exponent) << Fraction) +
                     static_cast<int>(rounded(size * power_of_two(Fraction - exponent)));
    return static_cast<Bits>(std::min(bits, Greatest + (Infinity ? 1 : 0)) |
                             (std::signbit(value) ? sign : 0));
  }
};

// A power of two, without a sign or a zero.
struct Exponent {
  using Stored = std::uint8_t;
  static double decode(std::uint8_t bits) {
    return bits == 255 ? std::numeric_limits<double>::quiet_NaN() : power_of_two(bits - 127);
  }
  static std::uint8_t encode(double value) {
    if (std::isnan(value)) return 255;
    const double size = std::clamp(value, 0x1p-127, 0x1p127);
    const int below = exponent_of(size);
    return static_cast<std::uint8_t>(127 + below + (size >= 1.5 * power_of_two(below) ? 1 : 0));
  }
};

template <class Format>
constexpr int width_of() {
  if constexpr (requires { Format::width; }) return Format::width;
  return 8 * sizeof(typename Format::Stored);
}

template <class Format>
typename Format::Stored bits_at(const std::byte* data, Index position) {
  typename Format::Stored stored;
  if constexpr (width_of<Format>() == 4) {
    stored = std::to_integer<std::uint8_t>(data[position / 2] >> position % 2 * 4 & std::byte{15});
  } else {
    std::memcpy(&stored, data + position * sizeof stored, sizeof stored);
  }
  return stored;
}

template <class Format>
void set_bits(std::byte* data, Index position, typename Format::Stored stored) {
  if constexpr (width_of<Format>() == 4) {
    const Index shift = position % 2 * 4;
    data[position / 2] = (data[position / 2] & std::byte{0xF0} >> shift) | std::byte{stored} << shift;
  } else {
    std::memcpy(data + position * sizeof stored, &stored, sizeof stored);
  }
}

template <class Format>
double get(const std::byte* data, Index position) {
  return Format::decode(bits_at<Format>(data, position));
}

template <class Format>
void set(std::byte* data, Index position, double value) {
  set_bits<Format>(data, position, Format::encode(value));
}

using Positions = std::span<const Index>;

struct Row {
  DType type;
  std::string_view name;
  std::size_t bits;
  double (*load)(const std::byte* data, Index position);
  void (*store)(std::byte* data, Index position, double value);
  void (*load_each)(const std::byte* data, Positions positions, double* values);
  void (*store_each)(std::byte* data, Positions positions, const double* values);
  void (*copy_each)(const std::byte* source, Positions from, std::byte* target, Positions to);
};

template <class Format>
constexpr Row row(DType type, std::string_view name) {
  return {type,
          name,
          width_of<Format>(),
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
              set_bits<Format>(target, to[i], bits_at<Format>(source, from[i]));
          }};
}

constexpr std::array rows{
    row<Float<float>>(DType::f32, "f32"),
    row<Float<double>>(DType::f64, "f64"),
    row<Small<std::uint16_t, 16, 7, 0x7f7f, true>>(DType::bf16, "bf16"),
    row<Small<std::uint16_t, 16, 10, 0x7bff, true>>(DType::f16, "f16"),
    row<Integer<std::int32_t>>(DType::s32, "s32"),
    row<Integer<std::int8_t>>(DType::s8, "s8"),
    row<Integer<std::uint8_t>>(DType::u8, "u8"),
    row<Nibble<-8>>(DType::s4, "s4"),
    row<Nibble<0>>(DType::u4, "u4"),
    row<Small<std::uint8_t, 8, 3, 0x7e, false>>(DType::f8_e4m3, "f8_e4m3"),
    row<Small<std::uint8_t, 8, 2, 0x7b, true>>(DType::f8_e5m2, "f8_e5m2"),
    row<Small<std::uint8_t, 4, 1, 7, false>>(DType::f4_e2m1, "f4_e2m1"),
    row<Exponent>(DType::e8m0, "e8m0"),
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

std::size_t bytes_for(DType type, Index elements) { return (elements * row_of(type).bits + 7) / 8; }
std::size_t size_of(DType type) { return bytes_for(type, 1); }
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
