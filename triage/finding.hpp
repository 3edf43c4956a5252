#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/outcome.hpp>

#include "harness/support/text.hpp"
#include "harness/worker/environment.hpp"
#include "triage/key.hpp"
#include "triage/result.hpp"
#include "triage/severity.hpp"

namespace layoutfuzz {

/// The version of finding.json and of the summary.
inline constexpr int report_schema = 1;

/// What the reduced program does when one thing is changed.
struct Trial {
  std::string change;  ///< a flag, such as "--isa avx2"
  Result result = Result::skip();
};

/// Of trials in the order of their releases: the first that fails, and the first that passes after the last
/// that fails. Each is null if there is none.
std::pair<const Trial*, const Trial*> span_of_failures(const std::vector<Trial>& releases);

/// Where a program came from: a file, or a place in a seed's sequence.
struct Origin {
  std::string file;
  std::optional<std::uint64_t> seed;
  std::uint64_t index = 0;
};

/// Whose bug a failure of a subject on oneDNN is, from trying each primitive that it ran on the bare subject.
struct Blame {
  int passed = 0;       ///< the primitives that pass there
  int untried = 0;      ///< those that the bare subject skips, or that are too many
  std::string program;  ///< reduced, of one that fails there, if any. Then the bug is oneDNN's.
  std::string kind;     ///< of that failure
  std::string kernel;
};

/// What the known list says of a bug.
struct Listing {
  std::string title;
  std::vector<std::string> releases;
  Severity severity;
};

/// One distinct bug.
struct Finding {
  std::string signature;
  std::string subject;
  std::string fault;  ///< the injected one, if any
  std::string op;
  Failure failure;  ///< of `program`
  Features features;
  std::string program;  ///< reduced
  std::string original_program;
  Origin origin;
  Index count = 1;
  std::string known_as;  ///< the known bug that it matches, if any
  std::string upstream;  ///< that bug's record, if any
  int reproduced = 0;    ///< how many of `attempts` runs in a fresh process failed alike
  int attempts = 0;
  Guard guard = Guard::end;
  Environment environment;
  std::vector<Trial> trials;
  std::string replay;  ///< a shell command
  double seconds = 0;  ///< into its run, when it was first seen
  std::optional<Blame> blame;
  std::optional<Listing> listing;  ///< of `known_as`
  bool in_baseline = false;        ///< of the run at hand; a stored finding is in none

  /// Its known bug's, or else what its kind tells.
  Severity severity() const { return listing ? listing->severity : Severity{.harm = harm_of(failure.kind)}; }

  FailureKey key() const { return {failure, *find_operator(op), features}; }
  bool is_known() const { return !known_as.empty(); }
  bool is_new() const { return !is_known() && !in_baseline; }

  /// The `Setup::isa` under which it was seen. Empty if it needs a run without a cap.
  std::string cap() const;
};

/// The signature of a reduced finding, from its other members. With `by_kernel`, which is the offer's
/// `kernel_identifies_bug`, the kernel and the features tell bugs apart.
std::string signature_of(const Finding& finding, bool by_kernel);

/// A file name for a signature: its start, and a hash of it all.
std::string folder_name(const std::string& signature);

}  // namespace layoutfuzz
