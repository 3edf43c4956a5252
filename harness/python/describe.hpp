#pragma once

#include <layoutfuzz/harness/offer.hpp>

#include "harness/worker/json.hpp"

namespace layoutfuzz::python {

/// A step as the JSON that python/layoutfuzz/steps.py reads. It lacks the contents of an `array` step, unless
/// that stands in a graph.
std::string describe(const Call& call);

/// The `array` step that makes such an array.
std::string describe(const ArrayInfo& array, const std::string& layout);

/// Each step of a valid program but `read`, with the bytes of its values if it is an `array`.
std::vector<std::pair<std::string, std::string>> describe(const Program& program);

/// From the fields of an adapter's `Offer`. Throws `std::invalid_argument` for a word that names nothing.
Offer offer_from(const Json& fields);

/// Numbers as a part of a message.
inline std::string_view bytes_of_numbers(std::span<const double> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace layoutfuzz::python
