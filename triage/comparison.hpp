#pragma once

#include <array>

#include "triage/summary.hpp"

namespace layoutfuzz {

/// What an upgrade does to a bug.
enum class Effect {
  introduced,   ///< only the new release fails
  fixed,        ///< the old one fails, and the new one computes the right result
  still_there,  ///< both fail
  skipped,      ///< the old one fails, and the new one does not offer the step
  undecided,    ///< it failed while fuzzing, but on neither release when it was replayed
};
inline constexpr std::array<std::string_view, 5> effect_names{"new", "fixed", "still_there", "skipped",
                                                              "undecided"};
inline std::string_view name_of(Effect effect) { return effect_names[static_cast<std::size_t>(effect)]; }

/// One program, as it ran on both releases.
struct Change {
  Finding finding;
  Result on_old;
  Result on_new;

  Effect effect() const;
};

/// A problem of a workload, or a neighbour, that fails on either release or that only one of them can check.
struct Affected {
  Audited problem;  ///< on the new release, unless only the old one fails or skips it
  Result on_old;
  Result on_new;

  /// Whether it fails only on the new release, or is a logged problem that no longer runs.
  bool is_broken() const;
};

/// What an upgrade does to a user's own problems.
struct Upgrade {
  Index problems = 0;
  Index checked = 0;  ///< on both releases
  std::vector<Affected> affected;
  std::vector<Audited> unchecked;  ///< those that neither release runs

  /// The names of the known bugs that are listed for the new release and not for the old one, whether or not
  /// the workload meets them: those that pass on the old one, and those that were never tried there.
  std::vector<std::string> new_bugs;
  std::vector<std::string> untried_bugs;

  /// One sentence, with no full stop.
  std::string headline() const;
};

struct Comparison {
  std::string subject;
  std::string old_release;
  std::string new_release;
  Index old_programs = 0;  ///< how many were fuzzed
  Index new_programs = 0;
  std::vector<Change> changes;
  std::vector<std::string> not_tried;  ///< known bugs that need an instruction set which this CPU lacks
  std::optional<Upgrade> workload;

  /// Keeps one change of each signature and effect, in the order of the effects.
  void sort();
};

}  // namespace layoutfuzz
