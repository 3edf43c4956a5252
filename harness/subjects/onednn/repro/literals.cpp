#include "harness/subjects/onednn/repro/literals.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <fmt/format.h>

namespace layoutfuzz::repro {
namespace {

constexpr std::size_t columns = 110;
constexpr std::size_t longest_plain_list = 16;
constexpr std::size_t longest_comment = 400;

bool same(double a, double b) {
  return (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
}

std::string number(double value) {
  const bool whole = value == std::floor(value) && std::fabs(value) <= 0x1p31 && !same(value, -0.0);
  return whole ? std::to_string(static_cast<Index>(value)) : float_literal(static_cast<float>(value));
}

// The length less that of the longest proper prefix that is also a suffix.
std::size_t period_of(std::span<const double> values) {
  std::vector<std::size_t> border(values.size(), 0);
  for (std::size_t i = 1, length = 0; i < values.size(); ++i) {
    while (length > 0 && !same(values[i], values[length])) length = border[length - 1];
    if (same(values[i], values[length])) ++length;
    border[i] = length;
  }
  return values.size() - border.back();
}

}  // namespace

std::string float_literal(float value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  const std::string digits = fmt::to_string(value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".f" : "f");
}

std::string dims_literal(const Shape& dims) { return fmt::format("{{{}}}", fmt::join(dims, ", ")); }

std::string values_literal(std::span<const double> values) {
  if (values.size() > longest_plain_list) {
    const std::size_t period = period_of(values);
    if (2 * period <= values.size()) values = values.first(period);
  }
  std::vector<std::string> numbers, runs;
  for (std::size_t i = 0, start = 0; i < values.size(); ++i) {
    numbers.push_back(number(values[i]));
    if (i + 1 < values.size() && same(values[i], values[i + 1])) continue;
    runs.push_back(fmt::format("{{{}, {}}}", i + 1 - start, numbers.back()));
    start = i + 1;
  }
  if (numbers.size() > longest_plain_list && 4 * runs.size() < numbers.size())
    return fmt::format("runs({{{}}})", fmt::join(runs, ", "));
  return fmt::format("{{{}}}", fmt::join(numbers, ", "));
}

std::string comment(std::string_view text) {
  std::string comments;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (line.size() > longest_comment) line.replace(longest_comment, std::string::npos, "...");
    // Only printable ASCII stays, since a carriage return ends a line too.
    std::replace_if(
        line.begin(), line.end(), [](char c) { return c < ' ' || c > '~'; }, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    // A backslash, or its trigraph, would join the next line to this one.
    if (line.ends_with('\\') || line.ends_with("?/")) line += '.';
    comments += line.empty() ? "//\n" : "// " + line + '\n';
  }
  return comments;
}

std::string wrapped(std::string_view code) {
  std::string result;
  for (const std::string_view line : lines_of(code)) {
    const std::string continued(std::min(line.find_first_not_of(' '), line.size()) + 4, ' ');
    std::string_view rest = line;
    for (std::size_t room = columns; rest.size() > room; room = columns - continued.size()) {
      const std::size_t comma = rest.rfind(", ", room - 1);
      if (comma == std::string::npos) break;
      result.append(rest.substr(0, comma + 1)).append("\n").append(continued);
      rest.remove_prefix(comma + 2);
    }
    result.append(rest).append("\n");
  }
  return result;
}

}  // namespace layoutfuzz::repro
