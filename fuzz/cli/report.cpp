#include "fuzz/cli/report.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "fuzz/cli/repro.hpp"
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

Report merged_under_baseline(const Context& context, std::vector<Run> runs) {
  Report report = merge(std::move(runs));
  context.baseline.mark(report.summary);
  return report;
}

std::string page_of(const Context& context, const Report& report, const Comparison* comparison) {
  const auto offered = [&](const std::string& subject, const Operator& op) {
    return std::none_of(context.subjects.begin(), context.subjects.end(), [&](const SubjectType& type) {
      return type.name == subject && !offers(type.offer, op);
    });
  };
  return to_html(report, {.offers = offered, .reproducer = Reproducers(context), .comparison = comparison});
}

}  // namespace

void write_page(Context& context, const std::vector<fs::path>& folders, const fs::path& html,
                const Comparison* comparison) {
  write_file(
      html, page_of(context, merged_under_baseline(context, load_runs(folders, program_name())), comparison));
}

void write_page(Context& context, Run run, const fs::path& html) {
  write_file(html, page_of(context, merged_under_baseline(context, {std::move(run)}), nullptr));
}

int report(Context& context) {
  const Options& options = context.options;
  const Report merged =
      merged_under_baseline(context, load_runs({options.paths.begin(), options.paths.end()}, program_name()));
  // Also without a result, or a test reporter would show nothing, or the file of an earlier run.
  if (options.junit) write_file(*options.junit, to_junit(merged));
  if (options.html) write_file(*options.html, page_of(context, merged, nullptr));
  if (merged.summary.tally.programs == 0 && merged.summary.findings.empty() && !merged.summary.workload)
    throw BadInput(options.paths[0] +
                   ": no run has a result yet: no program is counted, and nothing was found");
  fmt::print("{}", options.json ? to_text(merged) : describe(merged));
  if (options.html && !options.json) fmt::print("report: {}\n", *options.html);
  return merged.summary.fails() ? 1 : 0;
}

}  // namespace layoutfuzz::cli
