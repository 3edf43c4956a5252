#pragma once

#include <string>

namespace layoutfuzz {

/// The seconds of a time such as 90, 30s, 10m, 8h or 1h30m. Throws `BadInput`, also for no time at all.
double parse_duration(const std::string& text);

/// Whole seconds, in a form that `parse_duration` reads: 45s, 2m05s, 7h59m30s.
std::string duration_text(double seconds);

}  // namespace layoutfuzz
