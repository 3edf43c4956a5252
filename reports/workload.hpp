// What `audit` found of a user's own problems.
#pragma once

#include "reports/finding.hpp"

namespace layoutfuzz {

/// One problem of a workload, or one neighbour of it, and what became of it.
struct Audited {
  std::string file;
  Index line = 0;
  Index runs = 0;      ///< how often the file has it run
  std::string text;    ///< of the line
  std::string title;   ///< its operator, types and sizes
  std::string change;  ///< that makes a neighbour of it

  std::string result = "skipped";  ///< or "passes", or the kind of its failure
  std::string reason;              ///< why it was skipped
  std::string isa;
  int threads = 1;
  std::string logged_kernel;
  std::string kernel;
  std::vector<std::string> notes;  ///< how else the check differs from the line

  // These are of a failure.
  std::string program;    ///< at its real size
  std::string signature;  ///< of its finding
  std::string known_as;
  std::string bug;  ///< the known bug in words
  std::vector<std::string> releases;
  std::vector<Trial> trials;  ///< of changes that may avoid it

  bool is_checked() const { return result != "skipped"; }
  bool fails() const { return is_checked() && result != "passes"; }

  /// "model.log:8"
  std::string place() const;
};

struct Workload {
  std::vector<Audited> problems;
  std::vector<Audited> neighbours;  ///< those that fail: for each problem, the first with each finding
  Index neighbours_checked = 0;
  Index neighbours_skipped = 0;
  Index neighbours_failed = 0;
  std::vector<std::string> notes;  ///< about the files

  Index checked() const;
  Index failed() const;

  void add(const Workload& other);
};

/// One sentence, with no full stop.
std::string headline_of(const Workload& workload);

/// For a terminal: what differs from the log, what was not checked, the failures with the commands that
/// replay their `findings`, and the headline.
std::string describe(const Workload& workload, const std::vector<Finding>& findings);

/// A failure: where it is, what it is, and what avoids it.
std::string describe(const Audited& failure);

}  // namespace layoutfuzz
