#pragma once

#include "triage/store/files.hpp"

namespace layoutfuzz {

/// The program with its failing line marked, expected beside actual, and how to replay it.
std::string describe(const Finding& finding);

/// What a run checked, and one line for each finding. `doubts` say why there may be more findings.
std::string describe(const Summary& summary, const std::vector<std::string>& doubts = {});

/// "oneDNN 3.13.4, avx2", or as much of it as the subject tells.
std::string platform_of(const Environment& where);

/// "1 step", "12,000 steps".
std::string counted(Index number, std::string_view noun);

/// A line with the command that writes a saved finding up for oneDNN's maintainers, or nothing if it is not
/// theirs.
std::string how_to_report(const Finding& finding, std::string_view indent);

/// A table of its first wrong elements, or nothing.
std::string describe_elements(const Failure& failure);

}  // namespace layoutfuzz
