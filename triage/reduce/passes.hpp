#pragma once

#include <functional>
#include <span>

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// Is offered a candidate, which need not be valid or simpler. True if it took it, which ends the pass.
using Attempt = std::function<bool(Program candidate)>;

/// Offers simpler forms of a valid program whose last step is the one that matters. `place` tells the pass
/// where to work: on a step, for most. True if one was taken.
using Pass = bool (*)(const Program& program, std::size_t place, const Attempt& attempt);

/// The passes that keep the last step's operator within its family, the most effective first.
std::span<const Pass> passes();

/// Those of them that take much work out of a program with few tries.
std::span<const Pass> shrinking_passes();

/// Those that gain the most for each try, for a subject on which each costs a compilation.
std::span<const Pass> bold_passes();

/// Puts a copy or a read in the place of the last step.
bool replace_operator(const Program& program, std::size_t place, const Attempt& attempt);

}  // namespace layoutfuzz
