#pragma once

#include "triage/verdict.hpp"

namespace layoutfuzz {

/// The program with its failing line marked, expected beside actual, and how to replay it.
std::string describe(const Finding& finding);

/// As in "also fails with ONEDNN_MAX_CPU_ISA=AVX: wrong result".
std::string describe(const Trial& trial);

/// What a run checked, and one line for each finding. `doubts` say why there may be more findings.
std::string describe(const Summary& summary, const std::vector<std::string>& doubts = {});

/// The first new findings in full, the runs, and the summary with its `doubts`.
std::string describe(const Report& report, const std::vector<std::string>& doubts = {});

/// What differs from the log, what was not checked, and the failures with the commands that
/// replay their `findings`.
std::string describe(const Workload& workload, const std::vector<Finding>& findings);

/// A failure: where it is, what it is, and what avoids it.
std::string describe(const Audited& failure);

/// The new bugs in full, and then a list for each effect.
std::string describe(const Comparison& comparison);

/// The objections, the notes, and last the headline.
std::string describe(const Verdict& verdict);

/// A line with the command that writes a saved finding up for oneDNN's maintainers, or nothing if it is not
/// theirs.
std::string how_to_report(const Finding& finding, std::string_view indent);

/// A table of its first wrong elements, or nothing.
std::string describe_elements(const Failure& failure);

}  // namespace layoutfuzz
