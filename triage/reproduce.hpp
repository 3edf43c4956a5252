#pragma once

#include "triage/choices.hpp"

namespace layoutfuzz {
// A format is one of a subject's `Reproducer`s. These throw `BadInput`, with the reason, if there is none.

Reproducer reproducer_of(std::span<const SubjectType> subjects, std::string_view format);

/// Of the step of `given` that fails. With `may_pass`, a program that passes gives its last primitive, and a
/// note.
std::string reproducer(const Case& given, const std::string& format, bool may_pass = false);

/// The same for a report on bare oneDNN. It leaves the instruction set open if the step fails alike under
/// each from AVX2 on that this CPU has, and the threads if it fails alike on few and on many.
std::string loosely_pinned_reproducer(const Case& given, const std::string& format);

/// A report on a case that fails on a Python subject, once that is reduced. It sends nothing anywhere.
std::string framework_issue(const Choices& choices, Case given);

/// For a format that does not run the program, so its subject need not be among the choices.
std::string reproducer_without_running(const Choices& choices, const fs::path& path,
                                       const std::string& format);

/// The primitive of oneDNN's that makes a program fail on the default subject, if it passes on the bare one.
std::optional<Program> culprit(const Choices& choices, const Case& on_bare);

}  // namespace layoutfuzz
