#pragma once

#include <future>

#include "core/problem/release.hpp"
#include "harness/worker/cpus.hpp"
#include "harness/worker/worker.hpp"
#include "triage/known/match.hpp"
#include "triage/known/measured.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {

/// A bug that is no news: a program whose comments say where it fails and which findings it explains.
struct KnownBug {
  std::string name;
  std::string title;                  ///< the first comment
  std::string subject;                ///< empty for any
  std::vector<std::string> releases;  ///< `# fails on:`
  std::string isa;                    ///< these two from `# needs:`
  int threads = 1;
  std::string upstream;
  std::vector<Terms> matches;  ///< the terms of each `# match:`
  Terms trigger;               ///< what it needs to fail: without any one of these, a step passes
  Program program;
  std::vector<std::string> cpu_flags;  ///< `# cpu:`, which a library asks the CPU for whatever the cap is
  bool on_any_isa = false;  ///< as a saved finding, it is tried on the best set where the CPU lacks its own
  std::vector<std::string> architectures = {"x64"};  ///< `# architectures:`, those that have it
  std::vector<const Cpu*> cpus =
      {};                    ///< the processors that `# cpu:` names: on their architecture, it takes one
  std::string cause = name;  ///< `# cause:`, which programs that show one mistake share
  std::vector<std::string> passes_on = {};  ///< the other releases that were tried, for a built-in one
  const Measured* measured = nullptr;       ///< only a built-in one may have been
  Severity severity = {};         ///< as measured, or else with the harm that its first `# match:` names
  bool needs_threadpool = false;  ///< `# runtime: threadpool`
};

/// A list that is read when it is first needed, which in a run without a failure is never.
using KnownList = std::shared_future<std::vector<KnownBug>>;

/// Whether its program takes gigabytes, and so runs only to explain a failure like its own.
bool is_vast(const KnownBug& bug);

/// Its `# needs:`, as flags.
std::string needs_of(const KnownBug& bug);

/// Marks a finding as that bug's.
void attribute(Finding& finding, const KnownBug& bug);

/// What the `# subject:` of a program's text names, unless that is a file. Empty if it has none.
std::string subject_named_in(std::string_view text);

/// Whether it is a bug of that subject, of one that this builds on, or of any.
bool is_of_subject(const KnownBug& bug, const SubjectType& subject);

/// Whether the header lists the architecture that a setup runs on.
bool is_of_architecture(const KnownBug& bug, const Setup& setup);

/// Whether this CPU has all that the bug's header asks for.
bool can_show_here(const KnownBug& bug, const Setup& setup);

/// Throws `BadInput`.
KnownBug parse_known(const std::string& name, const std::string& text);

/// The name and the text of each program of corpus/known, as it was at the build.
std::vector<std::pair<std::string, std::string>> builtin_known_texts();

/// The list that `--known` names: "builtin", "none", or a folder of programs and findings. Throws `BadInput`.
std::vector<KnownBug> load_known(const std::string& source);

/// Whether that release is, or comes after, one in which the bug was seen to be mended. If it fails there, it
/// has come back, and that is news.
bool is_mended_in(const KnownBug& bug, const Environment& where);

/// Whether a run of a bug's program that passed says anything of the bug: no step was skipped, and one ran on
/// a kernel that a `# match:` line allows.
bool has_tried(const KnownBug& bug, const Outcome& outcome);

}  // namespace layoutfuzz
