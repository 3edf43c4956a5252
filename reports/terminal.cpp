#include "reports/terminal.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/worker/library.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_findings_in_full = 20;

// The shortest digits that tell an f32 apart, where the value is one. They would misstate a large s32.
std::string digits(double value) {
  const bool is_f32 = reference::nearest(value, DType::f32) == value;
  const bool may_be_s32 = reference::nearest(value, DType::s32) == value;
  return is_f32 && !may_be_s32 ? fmt::to_string(static_cast<float>(value)) : fmt::to_string(value);
}

// "label: a 1, b 2", wrapped to fit a terminal.
std::string listed(const std::string& label, const Counts& counts) {
  std::string text;
  std::string line = fmt::format("  {:<13}", label);
  for (const auto& [name, number] : counts) {
    const std::string item = fmt::format(" {} {},", name, number);
    if (line.size() + item.size() > 110) {
      text += line + "\n";
      line.assign(15, ' ');
    }
    line += item;
  }
  line.back() = '\n';
  return counts.empty() ? "" : text + line;
}

// The other lines of a printed program define its graphs.
bool is_step(std::string_view line) {
  return !line.starts_with(' ') && (!line.starts_with("graph ") || line.starts_with("graph = "));
}

std::string describe(const Blame& blame, const std::string& subject) {
  if (!blame.program.empty()) {
    std::string text =
        fmt::format("  The bug is oneDNN's: a primitive that {} ran fails alone too ({} in {}).\n\n", subject,
                    in_plain_words(result_named(blame.kind).value_or(FindingKind::error)), blame.kernel);
    for (const std::string_view line : lines_of(blame.program)) text += fmt::format("    {}\n", line);
    return text + "\n";
  }
  if (blame.untried > 0) {
    return fmt::format(
        "  Whose bug it is stays open: of the primitives that it ran, {} pass alone and {} could not be "
        "tried.\n",
        blame.passed, blame.untried);
  }
  return fmt::format("  The bug seems to be {}'s own: each primitive that it ran passes alone ({} tried).\n",
                     subject, blame.passed);
}

}  // namespace

// A subject that is not built on our oneDNN names its own release, and may know no instruction set.
std::string how_to_report(const Finding& finding, std::string_view indent) {
  constexpr std::string_view verb = " replay ";
  const std::size_t at =
      finding.replay.find(verb, finding.replay.starts_with('\'') ? finding.replay.find("' ") : 0);
  const bool is_theirs = is_bare(finding.subject) || !finding.environment.target.python.empty() ||
                         (finding.blame && !finding.blame->program.empty());
  if (at == std::string::npos || !is_theirs) return "";
  return fmt::format("{}write it up: {} --as issue\n", indent,
                     std::string(finding.replay).replace(at, verb.size(), " repro "));
}

std::string describe_elements(const Failure& failure) {
  std::string text;
  if (!failure.elements.empty())
    text += fmt::format("    {:<18} {:>14} {:>14} {:>10}\n", "index", "expected", "actual", "bound");
  for (const Element& element : failure.elements) {
    text += fmt::format("    {:<18} {:>14} {:>14} {:>10.3g}\n",
                        fmt::format("[{}]", fmt::join(element.index, ",")), digits(element.expected),
                        digits(element.actual), element.bound);
  }
  return text;
}

std::string describe(const Trial& trial) {
  const auto& [change, result] = trial;
  const std::string value = change.substr(change.find(' ') + 1);
  const std::string where = change.starts_with("--isa ") ? "with ONEDNN_MAX_CPU_ISA=" + upper_case(value)
                            : change.starts_with("--subject ") ? "on the subject " + value
                            : change == "--threads 1"          ? "on one thread"
                                                               : "with " + change;
  if (const std::optional<FindingKind> kind = result.failure())
    return fmt::format("also fails {}: {}", where, in_plain_words(*kind));
  return (result.passes() ? "passes " : "does not run ") + where;
}

std::string describe(const Finding& finding) {
  const Failure& failure = finding.failure;
  std::string text = fmt::format("{} finding: {} in {} on {}", finding.is_known() ? "known" : "new",
                                 in_plain_words(failure.kind), finding.op, finding.subject);
  if (!failure.kernel.empty()) text += ", kernel " + failure.kernel;
  if (finding.is_known()) text += " (" + finding.known_as + ")";
  if (finding.listing) text += "\n" + finding.listing->title;
  text += "\n\n";
  for (int step = 0; const std::string_view line : lines_of(finding.program))
    text += fmt::format("  {} {}\n", is_step(line) && step++ == failure.step ? '>' : ' ', line);
  text += "\n  " + failure.message + "\n";
  if (failure.kind == FindingKind::range)
    text += "  mild: within the error bound, but outside the function's range\n";
  if (!failure.undocumented.empty())
    text += "  outside oneDNN's documented table: " + failure.undocumented + "\n";
  text += describe_elements(failure);
  const Environment& where = finding.environment;
  text += where.onednn.empty() ? "  " : "  " + platform_of(where) + ", ";
  text += fmt::format("{} thread{}", where.threads, where.threads == 1 ? "" : "s");
  if (finding.attempts > 0)
    text += fmt::format("; failed in {} of {} fresh processes", finding.reproduced, finding.attempts);
  text += "\n";
  for (const Trial& trial : finding.trials) text += "  " + describe(trial) + "\n";
  if (finding.blame) text += describe(*finding.blame, finding.subject);
  if (!finding.origin.file.empty()) text += "  from: " + finding.origin.file + "\n";
  return finding.replay.empty() ? text
                                : text + "  replay: " + finding.replay + "\n" + how_to_report(finding, "  ");
}

std::string describe(const Summary& summary, const std::vector<std::string>& doubts) {
  const Tally& tally = summary.tally;
  std::string text = fmt::format("{} programs, {} steps ({} skipped) on {} in {:.1f} s", tally.programs,
                                 tally.steps, tally.skipped, summary.subject, summary.seconds);
  if (!summary.environment.onednn.empty()) text += "; " + platform_of(summary.environment);
  text += summary.seed ? fmt::format("; seed {}\n", *summary.seed) : "\n";
  OperatorTally all;
  Counts kernels;
  for (const auto& [name, of] : tally.operators) {
    all.steps += of.steps;
    all.kernel += of.kernel;
    all.non_plain += of.non_plain;
    all.fallback += of.fallback;
    for (const auto& [kind, number] : of.kinds) all.kinds[kind] += number;
  }
  for (const auto& [name, number] : tally.kernels) ++kernels[name.substr(0, name.find(' '))];
  text += fmt::format("  operators      {}: ", tally.operators.size());
  const std::string& release = summary.environment.onednn;
  const bool is_of_onednn = !release.empty() && release_in_words(release).starts_with("oneDNN");
  // A subject need not name its kernels.
  text += tally.kernels.empty()
              ? fmt::format("{} steps\n", all.steps)
              : fmt::format("{} steps through {} ({} of them not on plain layouts), {} through fallback\n",
                            all.kernel, is_of_onednn ? "oneDNN" : "kernels", all.non_plain, all.fallback);
  text += fmt::format("  compared       {} elements; {} steps read something not finite and went unchecked\n",
                      tally.compared, tally.unchecked);
  if (tally.tight > 0) {
    text += fmt::format("  checked by     the fast reference in {} large steps, the naive one in {}\n",
                        tally.tight, all.steps - tally.unchecked - tally.tight);
  }
  if (tally.left_out > 0)
    text +=
        fmt::format("  left out       {} elements that have no one right value, or lie outside a sample\n",
                    tally.left_out);
  text += listed("array kinds", all.kinds) + listed(fmt::format("{} kernels", tally.kernels.size()), kernels);
  Counts unreached;
  for (const std::string& name : tally.unreached()) ++unreached[name.substr(0, name.find(' '))];
  text += listed(fmt::format("{} unreached", tally.unreached().size()), unreached);
  for (const auto& [reason, number] : tally.skip_reasons)
    text += fmt::format("  skipped        {}: {}\n", number, reason);
  for (const std::string& name : summary.no_longer_fail)
    text += fmt::format("  known bug {} no longer reproduces\n", name);

  const auto known = std::count_if(summary.findings.begin(), summary.findings.end(),
                                   [](const Finding& finding) { return finding.is_known(); });
  const auto fresh = std::ranges::count_if(summary.findings, &Finding::is_new);
  const auto old = std::ssize(summary.findings) - known - fresh;
  text += fmt::format("findings: {} new, {}{} known{}\n", fresh,
                      old > 0 ? fmt::format("{} in the baseline, ", old) : "", known,
                      doubts.empty() ? "" : " so far, but the result is not settled");
  for (const Finding& finding : summary.findings) {
    const Severity severity = finding.severity();
    text += fmt::format(
        "  {:>7} x {}{}{}\n", finding.count, finding.signature,
        finding.listing ? fmt::format(" ({}, {})", name_of(severity.harm), name_of(severity.reach)) : "",
        finding.in_baseline ? " (in the baseline)" : "");
  }
  for (const std::string& doubt : doubts) text += "not settled: " + doubt + "\n";
  return summary.workload ? text + describe(*summary.workload, summary.findings) : text;
}

std::string describe(const Report& report, const std::vector<std::string>& doubts) {
  const std::vector<Finding>& findings = report.summary.findings;
  std::string text;
  for (std::size_t i = 0; i < findings.size() && i < most_findings_in_full && findings[i].is_new(); ++i)
    text += describe(findings[i]) + "\n";
  for (const Run& run : report.runs) {
    if (!run.failure.empty()) continue;
    const std::string checked = run.has_summary ? fmt::format("{} programs", run.summary.tally.programs)
                                                : "no summary, so its programs are not counted";
    text += fmt::format("{}: {}; {} findings\n", run.folder.string(), checked, run.summary.findings.size());
    if (run.superseded > 0)
      text += fmt::format("  not counted: {} of earlier runs, which its last check did not meet\n",
                          counted(run.superseded, "finding"));
  }
  text += describe(report.summary, doubts);
  if (report.releases.size() < 2 || findings.empty()) return text;
  text += fmt::format("by release:\n  {:>9}\n", fmt::join(report.releases, " "));
  for (const Finding& finding : findings) {
    const Counts& seen = report.seen_on.at(finding.signature);
    text += "  ";
    for (const std::string& release : report.releases)
      text += fmt::format("{:>9} ", seen.contains(release) ? std::to_string(seen.at(release)) : "-");
    text += " " + finding.signature + "\n";
  }
  return text;
}

std::string describe(const Verdict& verdict) {
  std::string text;
  for (const std::string& objection : verdict.objections)
    text += "--strict fails the run: " + objection + "\n";
  for (const std::string& note : verdict.notes) text += note + "\n";
  return text + verdict.headline + ".\n";
}

}  // namespace layoutfuzz
