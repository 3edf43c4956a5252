#include "reports/markdown.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "reports/catalogue/catalogue.hpp"

namespace layoutfuzz::catalogue {
namespace {

using markdown::escaped;

constexpr std::array<std::string_view, reach_names.size()> headings{
    "In plain layouts, at realistic sizes", "On views or unusual layouts, at realistic sizes",
    "Reach not measured", "In corners", "In uses that are accepted, but not documented"};

std::string count_row(std::string_view label, const std::vector<Cause>& causes, const std::string& release) {
  std::array<int, reach_names.size()> counts{};
  int all = 0, programs = 0;
  for (const Cause& cause : causes) {
    std::optional<Reach> reach;
    for (const KnownBug& bug : cause.programs) {
      if (!release.empty() && std::ranges::count(bug.releases, release) == 0) continue;
      reach = reach.value_or(bug.severity.reach);
      ++programs;
    }
    if (!reach) continue;
    ++counts[static_cast<std::size_t>(*reach)];
    ++all;
  }
  return fmt::format("| {} | {} | {} | {} |\n", escaped(label), all, fmt::join(counts, " | "), programs);
}

std::string upstream_of(const Cause& cause) {
  std::vector<std::string> links;
  for (const KnownBug& bug : cause.programs) {
    if (!bug.upstream.starts_with("https://") || bug.upstream.find_first_of("()<>|") != std::string::npos)
      continue;
    const std::string link =
        fmt::format("[{}]({})", escaped(bug.upstream.substr(bug.upstream.rfind('/') + 1)), bug.upstream);
    if (std::ranges::count(links, link) == 0) links.push_back(link);
  }
  return !links.empty()       ? fmt::to_string(fmt::join(links, ", "))
         : cause.was_searched ? "none found"
                              : "not searched";
}

std::string cause_row(const Cause& cause) {
  const KnownBug& worst = cause.programs[0];
  const bool has_way = worst.measured != nullptr && !worst.measured->ways_around.empty();
  return fmt::format(
      "| {} | {} | {} | {} | {} | `{}`{} | {} |\n", escaped(cause.sentence), name_of(cause.severity().harm),
      escaped(fmt::to_string(fmt::join(cause.releases(), ", "))), escaped(range_of(cause.processors())),
      has_way                     ? escaped(worst.measured->ways_around[0])
      : worst.measured != nullptr ? "none found"
                                  : "not tried",
      cause.name, cause.programs.size() > 1 ? fmt::format(" ({} programs)", cause.programs.size()) : "",
      upstream_of(cause));
}

}  // namespace

std::string as_markdown(const std::vector<Cause>& causes) {
  Cause all;
  for (const Cause& cause : causes)
    all.programs.insert(all.programs.end(), cause.programs.begin(), cause.programs.end());
  std::string text = fmt::format(
      "# Catalogue of bugs\n\n`layoutfuzz list known --markdown` prints this page, the worst first. "
      "`layoutfuzz explain NAME` tells more of each.\n\n| release | causes | {} | programs |\n"
      "|---|---|---|---|---|---|---|---|\n{}",
      fmt::join(reach_names, " | "), count_row("any", causes, ""));
  for (const std::string& release : all.releases()) text += count_row(release, causes, release);
  std::optional<Reach> reach;
  for (const Cause& cause : causes) {
    if (std::exchange(reach, cause.severity().reach) != cause.severity().reach) {
      text += fmt::format(
          "\n## {}\n\n| what goes wrong | harm | releases | processors | a way around | name | upstream |\n"
          "|---|---|---|---|---|---|---|\n",
          headings[static_cast<std::size_t>(*reach)]);
    }
    text += cause_row(cause);
  }
  std::string traces;
  for (const Cause& cause : causes) {
    if (!cause.trace) continue;
    traces += fmt::format("\n**`{}`** ([the lines]({})). {} Remedy: {}\n", cause.name, cause.trace->link,
                          cause.trace->mistake, cause.trace->remedy);
  }
  return traces.empty() ? text : text + "\n## Traced in oneDNN's source\n" + traces;
}

}  // namespace layoutfuzz::catalogue
