#pragma once

#include <set>

#include "triage/reduce/passes.hpp"

namespace layoutfuzz {
// The passes that work on a `call` or a `grad`. They leave any other step alone.

/// Puts the graph's steps in the place of the call.
bool inline_call(const Program& program, std::size_t place, const Attempt& attempt);

/// Takes away results, parameters, constants and gradients, and gives one array where two were.
bool narrow_call(const Program& program, std::size_t place, const Attempt& attempt);

/// Makes the result of one of the graph's steps a parameter, and gives each call a new array for it.
bool cut_graph(const Program& program, std::size_t place, const Attempt& attempt);

/// Tries passes of flat programs on each step of the graph, and with `from_start` on the steps before the
/// call too.
bool on_opened_call(const Program& program, std::size_t place, std::span<const Pass> flat_passes,
                    bool from_start, const Attempt& attempt);

/// Takes long runs of steps out of the last call's graph, then shorter ones.
bool halve_graph(const Program& program, std::size_t place, const Attempt& attempt);

/// Spells many steps as usual at once.
bool drop_spellings(const Program& program, std::size_t place, const Attempt& attempt);

/// Without those steps of the graph that step `place` calls. The results that it then misses become
/// arguments, with new contents. `place` becomes that of its last call.
Program without_graph_steps(const Program& program, std::size_t& place, const std::set<std::size_t>& cut);

}  // namespace layoutfuzz
