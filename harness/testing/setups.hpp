#pragma once

#include <algorithm>

#include <gtest/gtest.h>

#include "harness/testing/support.hpp"
#include "harness/worker/worker.hpp"
#include "triage/known/known.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz::test {
// What the tests of workers, findings and commands share.

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool is_sanitized = true;
#elif defined(__has_feature)
inline constexpr bool is_sanitized = __has_feature(address_sanitizer);
#else
inline constexpr bool is_sanitized = false;
#endif

/// Another program of this build.
inline std::string built_program(const std::string& name) {
  return fs::path(layoutfuzz_program()).replace_filename(name);
}

// A worker needs only the name of its subject, which lives in another program.

inline Setup core_with(const std::string& fault = "") {
  static const SubjectType core{"core"};
  return {.subject = &core, .fault = fault, .executable = layoutfuzz_program()};
}

/// With one of the faults of targets/misbehaviour.cpp, which strike in a flip of three elements or more.
inline Setup flawed_with(const std::string& fault) {
  static const SubjectType flawed{"flawed"};
  return {.subject = &flawed, .fault = fault, .executable = built_program("layoutfuzz-misbehaving")};
}

/// Whether a bug of corpus/known is listed for the linked oneDNN, and this CPU has what it needs. A test that
/// needs the bug skips by this, never by what the program under test says.
inline bool is_listed_here(const std::string& name) {
  const fs::path file = source_path("corpus/known/" + name + ".lf");
  const KnownBug bug = parse_known(file, read_file(file, max_program_bytes));
  return std::ranges::count(bug.releases, Worker::platform_of(core_with()).onednn) > 0 &&
         can_show_here(bug, core_with());
}

/// The faults that have a program in corpus/integration.
inline const std::vector<std::string> founding_faults{"reused-view-offset",
                                                      "reused-view-dtype",
                                                      "copy-into-view",
                                                      "view-as-output",
                                                      "fallback-blocked-view",
                                                      "sum-blocked-view-input",
                                                      "sum-view-output",
                                                      "add-5d-blocked",
                                                      "read-blocked-view",
                                                      "fallback-inplace",
                                                      "accumulate-layout-mismatch"};

/// Names a parameterized test after a word with hyphens.
inline std::string test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in:\n" << text;
}

/// "passes", or the kind of the failure.
inline std::string verdict(const Outcome& outcome) {
  return outcome.failure ? std::string(name_of(outcome.failure->kind)) : "passes";
}

/// The same, in a process without a past, and with the guard pages at each end in turn.
inline std::string verdict(Worker& worker, const Program& program) {
  const Outcome outcome = worker.run(program, Guard::end, State::fresh);
  return verdict(outcome.failure ? outcome : worker.run(program, Guard::start, State::fresh));
}

/// The findings below an output folder.
inline std::vector<Finding> findings_in(const fs::path& out) {
  std::vector<Finding> findings;
  if (!fs::exists(out / "findings")) return findings;
  for (const fs::path& file : inputs_under(out / "findings")) findings.push_back(load_finding(file));
  return findings;
}

}  // namespace layoutfuzz::test
