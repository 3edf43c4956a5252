#pragma once

#include <span>
#include <string>
#include <string_view>

#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz::repro {
// Values and text as C++ source.

/// As "2.f" and "0.1f".
std::string float_literal(float value);

/// As "{2, 3}".
std::string dims_literal(const Shape& dims);

/// Numbers that are each an integer or a float, exactly. A long list is cut to its period, since the
/// reproducer repeats it, and is written as `runs({{count, value}, ...})` where that is much shorter.
std::string values_literal(std::span<const double> values);

/// Any text as `//` comments that nothing in it can end or continue. Long lines are cut.
std::string comment(std::string_view text);

/// Breaks the lines of code that pass 110 columns, after commas.
std::string wrapped(std::string_view code);

}  // namespace layoutfuzz::repro
