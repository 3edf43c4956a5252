#pragma once

namespace layoutfuzz::python {

/// The status with which the library of guard pages ends a process that has touched one.
inline constexpr int guard_status = 86;

}  // namespace layoutfuzz::python
