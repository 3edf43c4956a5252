#pragma once

#include "triage/session.hpp"

namespace layoutfuzz {

/// Traces a program that fails under `setup`, and tries each primitive that it ran on the `bare` subject, the
/// latest first. Nothing if the subject tells of none.
std::optional<Blame> blame(const Setup& setup, const SubjectType& bare, const Program& program, Guard guard,
                           const TriageOptions& options);

}  // namespace layoutfuzz
