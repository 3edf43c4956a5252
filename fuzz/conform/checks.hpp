#pragma once

#include "fuzz/conform/driver.hpp"

namespace layoutfuzz::conformance {

// On arrays so simple that the library is not in doubt.
void first_array(Driver& driver);
void clearing(Driver& driver);
void ids(Driver& driver);
void round_trips(Driver& driver);
void views(Driver& driver);
void inspection(Driver& driver);
void aliasing(Driver& driver);

/// On generated programs: skips, determinism, and that all that is declared is offered. A wrong result or a
/// crash in one of them is a finding, and no mistake, unless what it uses never works.
std::vector<Verdict> on_generated_programs(const Setup& setup);

}  // namespace layoutfuzz::conformance
