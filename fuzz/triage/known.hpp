#pragma once

#include <mutex>

#include "fuzz/exec/cpus.hpp"
#include "fuzz/exec/worker.hpp"
#include "fuzz/triage/measured.hpp"
#include "reports/files.hpp"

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
  std::vector<std::vector<std::string>> matches;  ///< the terms of each `# match:`
  Program program;
  std::vector<std::string> cpu_flags;  ///< `# cpu:`, which a library asks the CPU for whatever the cap is
  bool on_any_isa = false;  ///< as a saved finding, it is tried on the best set where the CPU lacks its own
  std::vector<std::string> architectures = {"x64"};  ///< `# architectures:`, those that have it
  std::vector<const Cpu*> cpus =
      {};                    ///< the processors that `# cpu:` names: on their architecture, it takes one
  std::string cause = name;  ///< `# cause:`, which programs that show one mistake share
  const Measured* measured = nullptr;  ///< only a built-in one may have been
  Severity severity = {};              ///< as measured, or else with the harm that its first `# match:` names
};

/// Its `# needs:`, as flags.
std::string needs_of(const KnownBug& bug);

/// The numbers of a release's name.
std::vector<int> version_of(const std::string& release);

/// Marks a finding as that bug's.
void attribute(Finding& finding, const KnownBug& bug);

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

/// Whether all terms hold for a reduced finding. A term is a shell pattern, or several between `|`, for one
/// of its words: `op=`, `family=`, `kind=`, `kernel=`, `isa=`, `threads=`, the shapes `in0=2x3` and so on,
/// `posts=sum,relu` and its features. After `!`, none may fit.
bool matches(const std::vector<std::string>& terms, const Finding& finding);

/// Whether a term about `op=` or `family=` holds for that operator.
bool allows(const std::string& term, const Operator& op);

/// The terms that start with one of `topics`, such as "kernel=", with or without a `!`.
std::vector<std::string> terms_about(std::vector<std::string> terms, const std::vector<std::string>& topics);

/// Whether a run of a bug's program that passed says anything of the bug: no step was skipped, and one ran on
/// a kernel that a `# match:` line allows.
bool has_tried(const KnownBug& bug, const Outcome& outcome);

/// The known bugs of one subject, as they stand with the linked release on this CPU. For any thread.
class KnownBugs {
 public:
  KnownBugs(std::vector<KnownBug> bugs, Setup setup);

  /// The bug that explains a reduced finding, or null. One whose own program passes here explains nothing,
  /// so that a fixed bug cannot hide a new one. That program is tried as its header says, then under the
  /// finding's conditions, and then under each instruction set.
  const KnownBug* explain(const Finding& finding);

  /// Marks a finding with the bug that explains it, if one does, and gives it its signature.
  void classify(Finding& finding);

  /// The bugs whose programs were tried here and pass, although they are listed for this release, or for the
  /// newest that the list knows where this one is newer still.
  std::vector<std::string> no_longer_failing(const std::string& release);

 private:
  using Conditions = std::pair<std::string, int>;  // the instruction set and the threads

  // What a bug's own program does under some conditions.
  struct Status {
    bool tried = false;
    std::optional<Finding> finding;  // reduced, for a bug without `# match:`
  };
  const Status& status_of(const KnownBug& bug, const Conditions& conditions);
  std::optional<Conditions> conditions_of(const KnownBug& bug) const;
  bool is_tried(const KnownBug& bug);
  bool still_fails(const KnownBug& bug, const Conditions& also);
  bool explains(const KnownBug& bug, const Finding& finding);

  std::vector<KnownBug> bugs_;
  std::string newest_;  // of all the releases that they name
  Setup setup_;
  std::mutex mutex_;
  std::map<std::pair<const KnownBug*, Conditions>, Status> statuses_;
};

}  // namespace layoutfuzz
