#pragma once

#include <span>

#include "harness/worker/library.hpp"
#include "harness/worker/needs.hpp"
#include "triage/session.hpp"

namespace layoutfuzz {

inline constexpr int most_threads = 1024;

/// A program to replay, with the conditions to run it under.
struct Case {
  Program program;
  std::string text;
  Origin origin;
  Setup setup;
  Needs needs;              ///< its own, whatever was chosen
  bool lacks_isa = false;   ///< it needs an instruction set that is not to be had, and no other was chosen
  std::optional<int> step;  ///< that a saved finding is about
  Guard guard = Guard::end;

  /// Why a run of it does not count as a check. Empty if it does.
  std::string why_not_checked(Outcome outcome) const;
};

/// What a user chose to test, and how. What is absent has its default, or the value that a saved finding or
/// a program has. The functions throw `BadInput` for a choice or a file that is wrong.
struct Choices {
  std::span<const SubjectType> subjects;  ///< that there are, the default first
  std::optional<std::string> subject;
  std::optional<std::string> fault;
  std::optional<std::string> isa;
  std::optional<int> threads;
  ExecutionTarget target;
  double timeout = RunOptions().timeout;
  double reduce_seconds = ReduceOptions().seconds;
  Limits limits;
  std::vector<std::string> known{"builtin"};
  int jobs = 1;
  std::size_t max_findings = 0;  ///< new ones, or 0 for no limit

  bool has_subject(const std::string& name) const;
  bool is_python_subject(const std::string& name) const;  ///< those are not among `subjects`
  bool asks_for_python() const;                           ///< then one of those is the default
  Setup setup(const Finding* saved = nullptr) const;
  TriageOptions triage() const;
  std::vector<KnownBug> known_bugs() const;
  KnownList known_list() const;
  std::vector<KnownBug> bugs_of_own_subjects() const;  ///< or of the Python subjects, if they are asked for
  bool has_enough(const FindingStore& store) const {
    return max_findings > 0 && store.new_findings() >= max_findings;
  }

  /// A program under its `# needs:`, or a saved finding under its conditions. If an interpreter is asked for,
  /// a program's `# subject:` counts too.
  Case load(const fs::path& file) const;

  /// The flags with which `fuzz`, `audit` or `replay` chooses the same in another process.
  std::vector<std::string> flags() const;
};

// What a user chose by name. `source` is the flag or the variable, for the `BadInput` that these throw.

const SubjectType& chosen_subject(std::span<const SubjectType> subjects, const std::string& name,
                                  std::string_view source);

/// The name of one of the subject's faults, or the empty one for that and for "none".
std::string chosen_fault(const SubjectType& subject, const std::string& name, std::string_view source);

/// The subject's offer with only those operators and families, or all of it for no name.
Offer chosen_offer(const SubjectType& subject, const std::vector<std::string>& names,
                   std::string_view source);

}  // namespace layoutfuzz
