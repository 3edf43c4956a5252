#pragma once

#include "audit/import/description.hpp"

namespace layoutfuzz::imports {

/// One problem for each result of the description that the language has. Where they only stand in for it, the
/// description gets a note. Throws `Unrunnable`, or `std::invalid_argument`.
std::vector<dnn::Problem> problems_of(Description& description);

}  // namespace layoutfuzz::imports
