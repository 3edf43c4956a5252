#pragma once

#include "triage/known/known.hpp"

namespace layoutfuzz::catalogue {

/// Where a cause lies in oneDNN's source.
struct Trace {
  std::string link;  ///< to the lines, in a release
  std::string mistake;
  std::string remedy;
};

/// One mistake, and the programs that show it.
struct Cause {
  std::string name;
  std::string sentence;
  std::vector<KnownBug> programs;  ///< the worst first
  std::optional<Trace> trace;
  bool was_searched = false;  ///< for in oneDNN's log and issues

  const Severity& severity() const { return programs[0].severity; }

  /// Of any of its programs, each once.
  std::vector<std::string> releases() const;
  std::vector<std::string> processors() const;
};

/// The instruction sets and the emulated processors that show the bug, as far as that is known.
std::vector<std::string> processors_of(const KnownBug& bug);

/// Several names in few words: a run of instruction sets is "avx2 to avx512_core".
std::string range_of(const std::vector<std::string>& processors);

/// What a bug has to fit. An empty member fits all.
struct Filter {
  std::string op;
  std::string type;
  std::string release;
  std::string processor;
  std::string reach;  ///< this, or one that takes less
};

/// Those that fit, the worst first. With a type, each has the reach that it has with that type. Throws
/// `BadInput` for a name that means nothing.
std::vector<KnownBug> ranked(std::vector<KnownBug> bugs, const Filter& filter = {});

/// Of bugs that are ranked, in their order.
std::vector<Cause> causes_of(const std::vector<KnownBug>& bugs);

/// The counts of the causes, and a table for each reach.
std::string as_markdown(const std::vector<Cause>& causes);

/// For a terminal. `bug` is one of its programs.
std::string story_of(const Cause& cause, const KnownBug& bug);

/// The same as JSON, which also says whether the bug can show under `setup`.
Json json_of(const Cause& cause, const KnownBug& bug, const Setup& setup);

}  // namespace layoutfuzz::catalogue
