#include "reports/junit.hpp"

#include <algorithm>

#include <fmt/core.h>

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

std::string test_case(const Run& run) {
  return fmt::format(
      "    <testcase classname=\"layoutfuzz.runs\" name=\"{}\" time=\"{:.3f}\">\n"
      "      <system-out>{} programs, {} steps</system-out>\n"
      "    </testcase>\n",
      escaped(run.folder.string()), run.summary.seconds, run.summary.tally.programs, run.summary.tally.steps);
}

std::string test_case(const Finding& finding) {
  const std::string result =
      finding.is_known()
          ? fmt::format("<skipped message=\"known bug {}\"/>", escaped(finding.known_as))
          : fmt::format("<failure type=\"{}\" message=\"{}\">{}</failure>", name_of(finding.failure.kind),
                        escaped(finding.failure.message), escaped(describe(finding)));
  return fmt::format(
      "    <testcase classname=\"layoutfuzz.{}\" name=\"{}\" time=\"0\">\n      {}\n    </testcase>\n",
      escaped(finding.subject), escaped(finding.signature), result);
}

}  // namespace

std::string to_junit(const Report& report) {
  const std::vector<Finding>& findings = report.summary.findings;
  const auto known =
      std::count_if(findings.begin(), findings.end(), [](const Finding& one) { return one.is_known(); });
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"layoutfuzz\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" "
      "time=\"{:.3f}\">\n",
      findings.size() + report.runs.size(), std::ssize(findings) - known, known, report.summary.seconds);
  for (const Finding& finding : findings) xml += test_case(finding);
  for (const Run& run : report.runs) xml += test_case(run);
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace layoutfuzz
