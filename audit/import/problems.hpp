#pragma once

#include "audit/import/description.hpp"

namespace layoutfuzz::imports {

/// Where the problem only stands in for the description, that gets a note. Throws `Unrunnable`, or
/// `std::invalid_argument`.
dnn::Problem problem_of(Description& description);

}  // namespace layoutfuzz::imports
