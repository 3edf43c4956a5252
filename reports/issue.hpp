#pragma once

#include "reports/catalogue/catalogue.hpp"
#include "triage/finding.hpp"

namespace layoutfuzz {

/// All that a report to oneDNN's maintainers says.
struct Issue {
  Finding finding;                   ///< reduced, on bare oneDNN
  std::vector<std::string> verbose;  ///< the lines of one run under ONEDNN_VERBOSE
  std::string cpu_flags;             ///< none under an emulator
  std::string system;
  std::string compiler;
  std::string cpp;
  std::string benchdnn;  ///< empty if benchdnn cannot state the problem
  std::string why_no_benchdnn;
  std::vector<Trial> releases;            ///< that were tried now, with their results
  std::optional<catalogue::Cause> cause;  ///< of a known bug
};

/// Markdown under the headings of oneDNN's template for bugs.
std::string to_markdown(const Issue& issue);

}  // namespace layoutfuzz
