#include <algorithm>
#include <chrono>

#include "reports/documents.hpp"
#include "triage/reproduce.hpp"

namespace layoutfuzz {
namespace {

// A reproducer runs its program again, and a campaign must end on time however much it has found.
constexpr int most_reproducers = 20;
constexpr std::chrono::seconds time_for_reproducers(2);

// Under the finding's own conditions. The page has the `repro` command, which says why there is none.
std::string cpp_of(const Finding& finding, std::span<const SubjectType> subjects) try {
  const Choices choices{.subjects = subjects,
                        .isa = finding.cap().empty() ? std::nullopt : std::optional(finding.cap())};
  return reproducer({checked_program(finding.signature, finding.program), "", {}, choices.setup(&finding)},
                    "cpp");
} catch (const std::runtime_error&) {
  return "";
}

}  // namespace

void write_page(std::span<const SubjectType> subjects, const Report& report, const Verdict& verdict,
                const fs::path& html, const Comparison* comparison) {
  const auto offered = [&](const std::string& subject, const Operator& op) {
    return std::ranges::none_of(
        subjects, [&](const SubjectType& type) { return type.name == subject && !offers(type.offer, op); });
  };
  int tried = 0;
  std::chrono::steady_clock::time_point deadline;
  const auto reproduced = [&](const Finding& finding) -> std::string {
    // A stored name does not make a report install or build anything.
    if (!is_bare(finding.subject) || !finding.environment.target.is_linked() ||
        finding.failure.kind == FindingKind::hang)
      return "";
    const auto now = std::chrono::steady_clock::now();
    if (tried++ == 0) deadline = now + time_for_reproducers;
    return tried > most_reproducers || now > deadline ? "" : cpp_of(finding, subjects);
  };
  write_file(html, to_html(report, verdict,
                           {.offers = offered, .reproducer = reproduced, .comparison = comparison}));
}

}  // namespace layoutfuzz
