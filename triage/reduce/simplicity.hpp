#pragma once

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// Whether `a` comes before `b` in an order of programs that has no endless descent.
bool is_simpler(const Program& a, const Program& b);

/// The few tags of a rank, apart from row-major, that count as simpler than all others. The simplest is
/// first.
std::vector<std::string> usual_layouts(std::size_t rank);

}  // namespace layoutfuzz
