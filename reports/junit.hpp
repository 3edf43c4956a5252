#pragma once

#include "reports/merge.hpp"

namespace layoutfuzz {

/// JUnit XML with one test case for each run, a failed one for each new finding, and a skipped one for each
/// known finding. A run that did not end well is an error, and so are missing shards. Characters that XML
/// cannot hold become U+FFFD.
std::string to_junit(const Report& report);

}  // namespace layoutfuzz
