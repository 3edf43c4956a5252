// What `audit` found of a user's own problems.
#pragma once

#include "triage/finding.hpp"

namespace layoutfuzz {

inline constexpr const char* compiled_region = "torch.compile";

/// One problem of a workload, one neighbour of it, or a program that was replayed, and what became of it.
struct Audited {
  std::string file;
  Index line = 0;
  Index runs = 0;      ///< how often the file has it run
  std::string text;    ///< of the line
  std::string title;   ///< its operator, types and sizes
  std::string change;  ///< that makes a neighbour of it

  Result result = Result::skip();
  std::string reason;  ///< why it does not count as checked: it was skipped, or only a stand-in or a part ran
  std::string isa;
  int threads = 1;
  std::string logged_kernel;
  std::string kernel;
  std::vector<std::string> notes;  ///< how else the check differs from the line
  std::string logged_release;
  std::string release;       ///< of the oneDNN that it ran on
  std::string program;       ///< at its real size, if it fails or was given as one
  bool in_baseline = false;  ///< of the run at hand; a stored one is in none

  // These are of what was recorded in PyTorch.
  std::string op;   ///< "aten.addmm", or `compiled_region`
  Index calls = 0;  ///< of operators, over all its runs. Those in a compiled region count for the region
  double multiply_adds = 0;  ///< of those calls, or 0 if that is unknown

  // These are of a failure.
  std::string symptom;    ///< what is wrong with a compiled region
  std::string whose;      ///< a sentence on whose bug it is
  std::string script;     ///< in Python, which shows it
  std::string signature;  ///< of its finding
  std::string known_as;
  std::string bug;  ///< the known bug in words
  std::vector<std::string> releases;
  std::vector<Trial> trials;  ///< of changes that may avoid it

  bool is_checked() const { return !result.is_skipped() && reason.empty(); }
  bool fails() const { return result.fails(); }

  /// "model.log:8"
  std::string place() const;
};

struct Workload {
  std::vector<Audited> problems;
  std::vector<Audited> neighbours;  ///< those that fail: for each problem, the first with each finding
  Index neighbours_checked = 0;
  Index neighbours_skipped = 0;
  Index neighbours_failed = 0;
  std::vector<std::string> notes;   ///< about the files
  std::vector<std::string> doubts;  ///< why a command may have problems that are not listed
  bool is_recorded = false;         ///< from a command, not read from files

  Index checked() const;
  Index failed() const;

  void add(const Workload& other);
};

/// How much of what PyTorch was asked for has been checked.
struct Shares {
  struct Part {
    std::string op;
    Index calls = 0;
    double multiply_adds = 0;
    bool has_unknown_work = false;
  };

  Part all;
  Part checked;
  std::vector<Part> unchecked;  ///< by operator, the heaviest first
};
Shares shares_of(const Workload& workload);

/// Sentences on those shares. None if no call was recorded.
std::vector<std::string> describe(const Shares& shares);

/// One sentence, with no full stop.
std::string headline_of(const Workload& workload);

}  // namespace layoutfuzz
