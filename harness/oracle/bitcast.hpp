#pragma once

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {
// The reference keeps each storage in the storage's own type. These convert for a view of another type.

/// The state of a storage as `array` sees it: its own elements, in its type. Those whose bits are in doubt
/// are `reference::is_unknown`.
Expected seen_through(const ArrayInfo& array, const Expected& storage);

/// How many elements of `array` those are.
Index count_unknown(const ArrayInfo& array, const Expected& storage);

/// What the storage holds once a subject has been seen to give that value to an element of `array`.
double storage_value(const ArrayInfo& array, double value);

/// The same for a value that the reference has worked out inside a graph.
double unseen_storage_value(const ArrayInfo& array, double value, float bound);

/// The elements of `array` in the bytes of its storage.
std::vector<double> elements_in(Raw raw, const ArrayInfo& array);

}  // namespace layoutfuzz
