#pragma once

#include <functional>
#include <span>

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/subject.hpp>

#include "triage/verdict.hpp"

namespace layoutfuzz {

struct PageOptions {
  /// Whether a run on that subject could have reached the operator. Without it, all count.
  std::function<bool(const std::string& subject, const Operator& op)> offers;

  /// Gives a finding's C++ reproducer, or nothing. It is called in the order of the page.
  std::function<std::string(const Finding&)> reproducer;

  /// If there is one, its changes take the place of the report's findings.
  const Comparison* comparison = nullptr;
};

/// JSON, with the verdict. A report's is the summary with `runs`, and with `releases` in each finding. A
/// comparison's has an array for each effect.
std::string to_text(const Summary& summary, const Verdict& verdict);
std::string to_text(const Report& report, const Verdict& verdict);
std::string to_text(const Comparison& comparison, const Verdict& verdict);
std::string to_text(const std::vector<Trial>& releases, const Verdict& verdict);

/// One HTML page that needs no other file.
std::string to_html(const Report& report, const Verdict& verdict, const PageOptions& options = {});

/// Writes that page, with the reproducers that these subjects give. Throws `fs::filesystem_error`.
void write_page(std::span<const SubjectType> subjects, const Report& report, const Verdict& verdict,
                const fs::path& html, const Comparison* comparison = nullptr);

/// The files of reports/page as one, as they were at the build.
std::string_view page_template();

/// `text`, with U+FFFD for bytes that are not UTF-8.
std::string valid_utf8(const std::string& text);

}  // namespace layoutfuzz
