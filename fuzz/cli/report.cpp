#include <algorithm>

#include <fmt/core.h>

#include <layoutfuzz/fuzz/cli/report.hpp>
#include <layoutfuzz/fuzz/generate.hpp>
#include <layoutfuzz/reports/documents.hpp>
#include <layoutfuzz/reports/junit.hpp>

namespace layoutfuzz::cli {
namespace {

std::string page_of(const Context& context, const Report& report, const Comparison* comparison) {
  const auto offered = [&](const std::string& subject, const Operator& op) {
    return std::none_of(context.subjects.begin(), context.subjects.end(), [&](const SubjectType& type) {
      return type.name == subject && !offers(type.offer, op);
    });
  };
  return to_html(report, {.offers = offered, .comparison = comparison});
}

}  // namespace

void write_page(Context& context, const std::vector<fs::path>& folders, const fs::path& html,
                const Comparison* comparison) {
  write_file(html, page_of(context, merge(load_runs(folders)), comparison));
}

int report(Context& context) {
  const Options& options = context.options;
  const Report merged = merge(load_runs({options.paths.begin(), options.paths.end()}));
  if (merged.summary.tally.programs == 0 && merged.summary.findings.empty())
    throw BadInput(options.paths[0] +
                   ": no run has a result yet: no program is counted, and nothing was found");
  if (options.html) write_file(*options.html, page_of(context, merged, nullptr));
  if (options.junit) write_file(*options.junit, to_junit(merged));
  fmt::print("{}", options.json ? to_text(merged) : describe(merged));
  if (options.html && !options.json) fmt::print("report: {}\n", *options.html);
  return merged.summary.has_new_finding() ? 1 : 0;
}

}  // namespace layoutfuzz::cli
