#pragma once

namespace layoutfuzz::python {

/// The status with which the library of guard pages ends a process that has touched one. The last that it
/// has written to standard error is then all of what `describe_fault` gave.
inline constexpr int guard_status = 86;

}  // namespace layoutfuzz::python
