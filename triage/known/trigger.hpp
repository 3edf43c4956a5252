#pragma once

#include <optional>
#include <string>

#include "triage/reduce/reduce.hpp"

namespace layoutfuzz {

/// The term of a `# trigger:` that stands for more than one thread. No edit of a program takes it away.
inline constexpr const char* threads_trigger = "threaded";

/// How far an edit may go to take a trigger away.
enum class Scope {
  narrow,  ///< it changes only what the trigger names
  broad,   ///< and what stands in its way: the other operands' types, their histories, the padding
  plain,   ///< and every operand becomes a whole row-major array
};

struct Edited {
  bool had_trigger = false;
  std::optional<Program> program;  ///< nothing if it had none, or is not valid without it
};

/// The program with all that one term of a `# trigger:` names taken from its last step. New operands are made
/// by steps with `fallback=1`, which keep their values and run no kernel.
Edited without_trigger(const Failing& failing, const std::string& term, Scope scope = Scope::narrow);

/// Whether some edit takes away what that pattern names.
bool is_trigger(const std::string& pattern);

}  // namespace layoutfuzz
