#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <layoutfuzz/core/shape.hpp>

namespace layoutfuzz::core {

enum class DType { f32, f64, bf16, f16, s32, s8, u8 };

std::span<const DType> dtypes();
std::size_t size_of(DType type);
std::string_view name_of(DType type);
inline bool is_int8(DType type) { return type == DType::s8 || type == DType::u8; }

/// Element `position` of a buffer.
double load(DType type, const std::byte* data, Index position);

/// Sets element `position` of a buffer: to the nearest value, ties to even, and saturated if an integer.
void store(DType type, std::byte* data, Index position, double value);

/// The same, with one of `values` for each of `positions`.
void load(DType type, const std::byte* data, std::span<const Index> positions, double* values);
void store(DType type, std::byte* data, std::span<const Index> positions, const double* values);

/// Copies the elements at `from` to those at `to`, unchanged even if they are NaNs.
void copy_bits(DType type, const std::byte* source, std::span<const Index> from, std::byte* target,
               std::span<const Index> to);

}  // namespace layoutfuzz::core
