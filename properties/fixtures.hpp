#pragma once

#include <span>
#include <string>

#include <layoutfuzz/harness/features.hpp>

namespace layoutfuzz::test {

/// One way to come by an array of a given shape, and what that array must then really be.
struct Fixture {
  std::string_view name;
  ArrayKind kind;  ///< at rank 4
  bool blocked = false;
  std::string_view pattern;

  /// The steps that bind `array`, with values from 1 to 9 if `positive`. The rank is from 1 to 5, and the
  /// count is a multiple of 8.
  std::string steps(const std::string& array, const Shape& shape, bool positive) const;

  ArrayKind kind_at(const Shape& shape) const;
  bool is_writable() const { return kind != ArrayKind::expanded && kind != ArrayKind::overlapping; }
  bool needs_rank_5() const { return kind == ArrayKind::blocked_5d; }
};

/// The plain one comes first.
std::span<const Fixture> fixtures();

}  // namespace layoutfuzz::test
