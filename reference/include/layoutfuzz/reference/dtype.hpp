#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include <layoutfuzz/reference/number.hpp>

namespace layoutfuzz::reference {

enum class DType { f32, f64, bf16, f16, s32, s8, u8 };

/// The names of the types, in the order of the enum.
inline constexpr std::array<std::string_view, 7> dtype_names{"f32", "f64", "bf16", "f16", "s32", "s8", "u8"};

inline std::string_view name_of(DType type) { return dtype_names[static_cast<std::size_t>(type)]; }
inline bool is_integer(DType type) { return type == DType::s32 || type == DType::s8 || type == DType::u8; }
std::size_t size_of(DType type);

/// A closed range of values.
struct Interval {
  double low = 0;
  double high = 0;

  bool contains(double value) const { return low <= value && value <= high; }
};

/// The least and the greatest finite value of a type.
Interval limits_of(DType type);

/// The value of `type` nearest to `value`, ties to even. Integers saturate; floats overflow to infinity.
double nearest(double value, DType type);

/// What storing `number` as `type` may leave. An integer may be either neighbour, as oneDNN documents.
Interval storable(Number number, DType type);

}  // namespace layoutfuzz::reference
