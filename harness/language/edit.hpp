#pragma once

#include <optional>

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {
// Edits that keep a program whole, for the reducer and the mutator.

/// Without the steps that are not valid where they stand, such as those whose operands are gone.
Program without_invalid(const Program& program, const Limits& limits);

/// Without the steps that have no bearing on the storages of the last one, or on the graph that it calls.
Program without_unrelated(const Program& program);

/// Makes every step use `to` where it used `from`.
void redirect(Program& program, const std::string& from, const std::string& to);

/// Gives an array another shape, and the arrays that it is a view of the shapes that this takes. False if
/// it cannot. The steps that use it may no longer fit.
bool resize(Program& program, const std::string& name, const Shape& shape);

/// The program with its operands resized until every step fits. Nothing if that does not make it valid.
std::optional<Program> repaired(Program program, const Limits& limits);

/// Takes that axis out of every shape and layout of that rank.
Program without_axis(Program program, std::size_t rank, Index axis);

/// Names the arrays by their number, from 0. Contents that came from a name change with it.
Program renamed(Program program, const std::function<std::string(std::size_t)>& name_for);

/// Appends `more`, with a prefix to its names and its contents as they were. With `then_drop`, its arrays
/// are dropped after it.
void append_renamed(Program& program, const Program& more, const std::string& prefix, bool then_drop);

/// A checker, without limits, that has taken the first `steps` steps. Throws `InvalidProgram`.
Checker checker_after(const Program& program, std::size_t steps);

}  // namespace layoutfuzz
