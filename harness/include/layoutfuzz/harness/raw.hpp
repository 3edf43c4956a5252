#pragma once

#include <span>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {
// The oracle's own index arithmetic. It shares nothing with a subject, so that looking cannot heal.

/// The bytes from the first element to the last, padding included.
std::span<const std::byte> bytes_of(const Raw& raw);

struct Contents {
  std::vector<double> values;  ///< in logical order

  /// The padding that is not zero: its row-major positions in `padded_dims`, and its values.
  std::vector<std::pair<Index, double>> dirty_padding;
  Shape padded_dims;
};
Contents contents_of(const Raw& raw);

bool is_padded(const Raw& raw);
bool is_row_major(const Raw& raw);

/// The oneDNN tag that the strides and blocks spell.
std::string tag_of(const Raw& raw);

}  // namespace layoutfuzz
