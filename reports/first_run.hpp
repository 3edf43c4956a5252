#pragma once

#include "triage/verdict.hpp"

namespace layoutfuzz {

/// The words behind the names in a report.
struct Glossary {
  std::map<std::string, std::string> subjects;  ///< what each is
  std::map<std::string, std::string> bugs;      ///< the title of each known one
  std::string program;                          ///< the command line's name
};

/// For someone's first run, in plain words: what was tested, what is new, the worst of the known bugs that
/// were met, and what to do next.
std::string describe_first_run(const Report& report, const Verdict& verdict, const Glossary& glossary);

}  // namespace layoutfuzz
