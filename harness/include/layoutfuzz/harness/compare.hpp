#pragma once

#include <span>

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/harness/outcome.hpp>
#include <layoutfuzz/harness/raw.hpp>

namespace layoutfuzz {

/// The range of a result's function, once it is stored as `dtype`.
reference::Interval stored_range(const reference::Result& expected, DType dtype);

// Each of these gives a failure if some element is wrong. Values are in the row-major order of `array`.

/// An operator's result against its bounds.
std::optional<Failure> compare_result(const ArrayInfo& array, const reference::Result& expected,
                                      std::span<const double> actual);

/// The same result against the range of its function.
std::optional<Failure> compare_range(const ArrayInfo& array, const reference::Result& expected,
                                     std::span<const double> actual);

/// Elements that must be just what the reference has. Undefined ones are passed over.
std::optional<Failure> compare_kept(const ArrayInfo& array, const Expected& storage,
                                    std::span<const double> actual, FindingKind kind);

std::optional<Failure> compare_padding(const ArrayInfo& array, const Contents& contents);

/// The elements that `compare_result` passes over, since they have no one right value.
Index count_left_out(const ArrayInfo& array, const reference::Result& expected,
                     std::span<const double> actual);

}  // namespace layoutfuzz
