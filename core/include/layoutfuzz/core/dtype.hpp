#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <layoutfuzz/core/shape.hpp>

namespace layoutfuzz::core {

enum class DType { f32, f64, bf16, f16, s32, s8, u8, s4, u4, f8_e4m3, f8_e5m2, f4_e2m1, e8m0 };

std::span<const DType> dtypes();

/// The bytes that so many elements take. Two of four bits share one, the first in its low half.
std::size_t bytes_for(DType type, Index elements);
std::size_t size_of(DType type);
std::string_view name_of(DType type);
inline bool is_int8(DType type) { return type == DType::s8 || type == DType::u8; }
inline bool is_integer(DType type) { return type >= DType::s32 && type <= DType::u4; }
inline bool has_four_bits(DType type) {
  return type == DType::s4 || type == DType::u4 || type == DType::f4_e2m1;
}

/// Whether it has four bits, or is a float of eight.
inline bool is_tiny(DType type) { return type >= DType::s4; }

/// Element `position` of a buffer.
double load(DType type, const std::byte* data, Index position);

/// Sets element `position` of a buffer: to the nearest value, ties to even, and saturated if the type has no
/// infinity.
void store(DType type, std::byte* data, Index position, double value);

/// The same, with one of `values` for each of `positions`.
void load(DType type, const std::byte* data, std::span<const Index> positions, double* values);
void store(DType type, std::byte* data, std::span<const Index> positions, const double* values);

/// Copies the elements at `from` to those at `to`, unchanged even if they are NaNs.
void copy_bits(DType type, const std::byte* source, std::span<const Index> from, std::byte* target,
               std::span<const Index> to);

}  // namespace layoutfuzz::core
