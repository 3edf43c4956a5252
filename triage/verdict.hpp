#pragma once

#include <variant>

#include "triage/comparison.hpp"
#include "triage/store/merge.hpp"

namespace layoutfuzz {

/// Each value is an exit status. 2 is for bad input, which has no verdict.
enum class Status {
  passed = 0,
  failed = 1,
  broken = 3,      ///< the harness itself failed
  incomplete = 4,  ///< nothing wrong was found, but not all that was asked for was checked
};
std::string_view name_of(Status status);

/// The answer to what a command was asked. Its exit status, its last line, the JSON, the page and JUnit only
/// render this.
struct Verdict {
  enum class Mark {
    passed,
    accepted,  ///< a known bug, or something that the baseline has
    unchecked,
    failed,
  };

  /// A finding, a problem of the user's, or a run.
  struct Item {
    Mark mark = Mark::passed;
    std::string group;
    std::string name;
    std::string message;
    std::string kind = {};  ///< of a failure
    std::variant<std::string, Finding, Audited> detail = {};
    double seconds = 0;
  };

  Status status = Status::passed;
  std::string headline;                      ///< with no last full stop
  std::vector<std::string> notes = {};       ///< sentences on how far the headline goes
  std::vector<std::string> doubts = {};      ///< what was not checked, other than a workload's problems
  std::vector<std::string> objections = {};  ///< of `--strict`
  std::vector<Item> items = {};

  int exit_status() const { return static_cast<int>(status); }
};

struct Rules {
  bool strict = false;        ///< whatever is not known to be right fails
  std::string breakage = {};  ///< how the harness itself failed, if it did
};

/// Of a report whose baseline has been marked.
Verdict judge(const Report& report, const Rules& rules = {});

/// `searches` are the runs on the two releases.
Verdict judge(const Comparison& comparison, const Report& searches);

/// Of one program on several releases, the oldest first.
Verdict judge(const std::vector<Trial>& releases);

}  // namespace layoutfuzz
