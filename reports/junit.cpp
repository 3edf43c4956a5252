#include "reports/junit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/documents.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz {
namespace {

// For an attribute and for an element's text alike.
std::string escaped(const std::string& raw) {
  const std::string text = valid_utf8(raw);
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::string_view rest = std::string_view(text).substr(i);
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\r') {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') {
      safe += "\uFFFD";
    } else if (rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF")) {
      safe += "\uFFFD";
      i += 2;
    } else {
      safe += c;
    }
  }
  return safe;
}

std::string error_element(const std::string& message) {
  return fmt::format("      <error type=\"incomplete\" message=\"{}\"/>\n", escaped(message));
}

std::string run_case(const std::string& name, double seconds, const std::string& elements) {
  return fmt::format(
      "    <testcase classname=\"layoutfuzz.runs\" name=\"{}\" time=\"{:.3f}\">\n{}    </testcase>\n",
      escaped(name), seconds, elements);
}

std::string test_case(const Run& run) {
  return run_case(run.folder.string(), run.summary.seconds,
                  fmt::format("{}      <system-out>{} programs, {} steps</system-out>\n",
                              run.error.empty() ? "" : error_element(run.error), run.summary.tally.programs,
                              run.summary.tally.steps));
}

std::string test_case(const Finding& finding, bool fails) {
  const std::string result =
      !fails ? fmt::format("<skipped message=\"{}\"/>",
                           finding.is_known() ? "known bug " + escaped(finding.known_as) : "in the baseline")
             : fmt::format("<failure type=\"{}\" message=\"{}\">{}</failure>", name_of(finding.failure.kind),
                           escaped(finding.failure.message), escaped(describe(finding)));
  return fmt::format(
      "    <testcase classname=\"layoutfuzz.{}\" name=\"{}\" time=\"0\">\n      {}\n    </testcase>\n",
      escaped(finding.subject), escaped(finding.signature), result);
}

}  // namespace

std::string to_junit(const Report& report) {
  const std::vector<Finding>& findings = report.summary.findings;
  const auto known = std::count_if(findings.begin(), findings.end(),
                                   [&](const Finding& one) { return !report.summary.fails_on(one); });
  std::vector<std::string> cases;
  cases.reserve(findings.size() + report.runs.size());
  for (const Finding& finding : findings)
    cases.push_back(test_case(finding, report.summary.fails_on(finding)));
  for (const Run& run : report.runs) cases.push_back(test_case(run));
  for (const std::string& missing : report.missing)
    cases.push_back(run_case("shards", 0, error_element(missing)));
  const Index undecided = report.total(&Run::waiting) + report.total(&Run::damaged);
  if (undecided > 0)
    cases.push_back(run_case("pending", 0,
                             fmt::format("      <skipped message=\"{} not yet told new or known\"/>\n",
                                         counted(undecided, "failure"))));
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"layoutfuzz\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
      "time=\"{:.3f}\">\n{}  </testsuite>\n</testsuites>\n",
      cases.size(), std::ssize(findings) - known, report.errors().size(), known + (undecided > 0 ? 1 : 0),
      report.summary.seconds, fmt::join(cases, ""));
}

}  // namespace layoutfuzz
