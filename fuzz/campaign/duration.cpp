#include "fuzz/campaign/duration.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "triage/store/files.hpp"

namespace layoutfuzz {

double parse_duration(const std::string& text) {
  // Keeps a deadline within the range of the clock.
  constexpr double most_seconds = 1e9;
  const auto wrong = [&] {
    return BadInput(fmt::format("--time: '{}' is not a time such as 90, 30s, 10m, 8h or 1h30m", text));
  };
  std::string_view units = "hms";
  double seconds = 0;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    double number = 0;
    const auto [after, error] = std::from_chars(at, end, number, std::chars_format::fixed);
    const bool bare = after == end && at == text.data();
    const char unit = bare ? 's' : *after;
    if (error != std::errc() || number < 0 || units.find(unit) == std::string_view::npos) throw wrong();
    units.remove_prefix(units.find(unit) + 1);
    seconds += number * (unit == 'h' ? 3600 : unit == 'm' ? 60 : 1);
    at = bare ? end : after + 1;
  }
  if (!(seconds > 0 && seconds <= most_seconds)) throw wrong();
  return seconds;
}

std::string duration_text(double seconds) {
  const long whole = std::lround(std::max(seconds, 0.0));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m{:02}s", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace layoutfuzz
