#include "cli/report.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "cli/repro.hpp"
#include "fuzz/generate/generate.hpp"
#include "reports/documents.hpp"
#include "reports/junit.hpp"

namespace layoutfuzz::cli {
namespace {

// A reproducer runs its program again, and a campaign must end on time however much it has found.
constexpr int most_reproducers = 20;
constexpr std::chrono::seconds time_for_reproducers(2);

class Reproducers {
 public:
  // Each finding runs under its own conditions, not under the command's flags.
  explicit Reproducers(const Context& context) : context_{context.subjects} {}

  std::string operator()(const Finding& finding) {
    // A stored name does not make a report install or build anything.
    if (finding.subject != "onednn" || !finding.environment.venue.is_linked() ||
        finding.failure.kind == FindingKind::hang)
      return "";
    const auto now = std::chrono::steady_clock::now();
    if (tried_++ == 0) deadline_ = now + time_for_reproducers;
    if (tried_ > most_reproducers || now > deadline_) return "";
    try {
      context_.options.isa = finding.cap().empty() ? std::nullopt : std::optional(finding.cap());
      const Case given{checked_program(finding.signature, finding.program), "", {}, context_.setup(&finding)};
      return reproducer(context_, given, "cpp");
    } catch (const std::runtime_error&) {
      return "";  // The page has the `repro` command, which says why.
    }
  }

 private:
  Context context_;
  int tried_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace

void write_page(const Context& context, const Report& report, const Verdict& verdict, const fs::path& html,
                const Comparison* comparison) {
  const auto offered = [&](const std::string& subject, const Operator& op) {
    return std::none_of(context.subjects.begin(), context.subjects.end(), [&](const SubjectType& type) {
      return type.name == subject && !offers(type.offer, op);
    });
  };
  write_file(html,
             to_html(report, verdict,
                     {.offers = offered, .reproducer = Reproducers(context), .comparison = comparison}));
}

int report(Context& context) {
  const Options& options = context.options;
  const Report merged =
      context.report_on(load_runs({options.paths.begin(), options.paths.end()}, program_name()));
  const Verdict verdict = judge(merged);
  if (options.junit) write_file(*options.junit, to_junit(verdict));
  if (options.html) write_page(context, merged, verdict, *options.html);
  return context.conclude(
      verdict, options.json ? to_text(merged, verdict) : "",
      describe(merged, verdict.doubts) + (options.html ? "report: " + *options.html + "\n" : ""));
}

}  // namespace layoutfuzz::cli
