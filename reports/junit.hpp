#pragma once

#include "triage/verdict.hpp"

namespace layoutfuzz {

/// JUnit XML with a test case for each item. What is accepted is skipped, and what was not checked is an
/// error. Characters that XML cannot hold become U+FFFD.
std::string to_junit(const Verdict& verdict);

}  // namespace layoutfuzz
