#include "reports/first_run.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

namespace layoutfuzz {
namespace {

constexpr std::size_t most_named = 5;

std::string looked_up(const std::map<std::string, std::string>& words, const std::string& name) {
  const auto found = words.find(name);
  return found == words.end() || found->second.empty() ? name : found->second;
}

// The worst first, and then the most frequent. A known bug comes once, by its worst symptom.
std::vector<const Finding*> worst_first(const Summary& summary, bool known) {
  std::vector<const Finding*> all;
  for (const Finding& finding : summary.findings) {
    if (finding.is_known() == known) all.push_back(&finding);
  }
  const auto rank = [](const Finding* one) {
    return std::tuple(one->severity(), -one->count, std::string_view(one->signature));
  };
  std::sort(all.begin(), all.end(), [&](const Finding* a, const Finding* b) { return rank(a) < rank(b); });
  std::set<std::string> named;
  std::vector<const Finding*> distinct;
  for (const Finding* finding : all) {
    if (!known || named.insert(finding->known_as).second) distinct.push_back(finding);
  }
  return distinct;
}

std::string tested(const Report& report, const Glossary& glossary) {
  std::string text = "Tested, against a naive reference:\n";
  for (const Run& run : report.runs) {
    const Summary& one = run.summary;
    const std::string platform = platform_of(one.environment);
    text +=
        fmt::format("  {} ({})\n    {} in {:.0f} s{}", one.subject, looked_up(glossary.subjects, one.subject),
                    counted(one.tally.programs, "random program"), one.seconds,
                    platform.empty() ? "" : " on " + platform);
    if (const Index unseen = one.tally.skipped + one.tally.unchecked; unseen > 0)
      text += fmt::format("; {} skipped or unchecked", counted(unseen, "step"));
    text += "\n";
  }
  return text;
}

std::string listed(const std::vector<const Finding*>& findings, const Glossary& glossary) {
  std::string text;
  for (std::size_t i = 0; i < std::min(findings.size(), most_named); ++i) {
    const Finding& one = *findings[i];
    text += fmt::format("  {}: {}\n", in_plain_words(one.failure.kind),
                        one.is_known()
                            ? looked_up(glossary.bugs, one.known_as)
                            : fmt::format("in {} on {}, {}", one.op, one.subject, one.failure.message));
  }
  if (findings.size() > most_named) text += fmt::format("  and {} more\n", findings.size() - most_named);
  return text;
}

}  // namespace

std::string describe_first_run(const Report& report, const Verdict& verdict, const Glossary& glossary) {
  const std::vector<const Finding*> fresh = worst_first(report.summary, false),
                                    known = worst_first(report.summary, true);
  const std::vector<std::string>& doubts = verdict.doubts;
  std::string text = tested(report, glossary) + "\n";
  if (!fresh.empty()) {
    text += fmt::format("New: {} that no known bug explains.\n{}", counted(std::ssize(fresh), "finding"),
                        listed(fresh, glossary));
  } else {
    text += doubts.empty() ? "New: nothing.\n" : "New: nothing so far, but that is not settled.\n";
  }
  for (const std::string& doubt : doubts) text += "  " + doubt + "\n";
  text += known.empty()
              ? "\nKnown bugs: none was met.\n"
              : fmt::format("\nKnown bugs: {} met, which does not fail the run. The worst first:\n{}",
                            known.size(), listed(known, glossary));
  text += "\nNext:\n  Open the report below, which has each finding with a small program that shows it.\n";
  if (!fresh.empty()) text += "  Run the worst new finding again: " + fresh[0]->replay + "\n";
  if (!known.empty())
    text += fmt::format("  Read about the worst known bug: {} explain {}\n", shell_quoted(glossary.program),
                        shell_quoted(known[0]->known_as));
  if (!doubts.empty()) text += "  Run the same command again, which goes on where this run stopped.\n";
  return text + fmt::format("  Search for longer: {} fuzz --time 10m\n", shell_quoted(glossary.program));
}

}  // namespace layoutfuzz
