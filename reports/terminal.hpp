#pragma once

#include "reports/summary.hpp"

namespace layoutfuzz {

/// The program with its failing line marked, expected beside actual, and how to replay it.
std::string describe(const Finding& finding);

/// What a run checked, and one line for each finding.
std::string describe(const Summary& summary);

}  // namespace layoutfuzz
