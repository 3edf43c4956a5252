#include "triage/verdict.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/offer.hpp>

namespace layoutfuzz {
namespace {

using Mark = Verdict::Mark;

constexpr const char* upgrade_kind = "upgrade";
constexpr const char* not_all_checked =
    "Incomplete: nothing wrong was found, but not all that you asked for was checked";

Index marked(const Verdict& verdict, Mark mark) {
  return std::ranges::count(verdict.items, mark, &Verdict::Item::mark);
}

Status status_of(const Verdict& verdict) {
  if (marked(verdict, Mark::failed) > 0) return Status::failed;
  return marked(verdict, Mark::unchecked) > 0 ? Status::incomplete : Status::passed;
}

void add_doubt(Verdict& verdict, const char* group, const std::string& name, const std::string& doubt) {
  verdict.items.push_back({Mark::unchecked, group, name, doubt});
  verdict.doubts.push_back(doubt);
}

// Whether an audit met it. One that was killed has left no list of its problems, only its findings.
bool is_of_a_model(const Report& report, const Finding& finding) {
  const auto met = [&](const auto& all) {
    return std::ranges::any_of(all, [&](const auto& one) { return one.signature == finding.signature; });
  };
  return std::ranges::any_of(report.runs, [&](const Run& run) {
    const std::optional<Workload>& workload = run.summary.workload;
    return workload ? met(workload->problems) || met(workload->neighbours)
                    : run.command == "audit" && met(run.summary.findings);
  });
}

void add_findings(Verdict& verdict, const Report& report) {
  for (const Finding& finding : report.summary.findings) {
    if (finding.is_new() || (!finding.in_baseline && is_of_a_model(report, finding))) {
      verdict.items.push_back({Mark::failed, finding.subject, finding.signature, finding.failure.message,
                               std::string(name_of(finding.failure.kind)), finding});
    } else {
      verdict.items.push_back({Mark::accepted, finding.subject, finding.signature,
                               finding.is_known() ? "known bug " + finding.known_as : "in the baseline"});
    }
  }
}

void add_problems(Verdict& verdict, const Summary& summary) {
  for (const Audited& one : summary.replayed) {
    if (one.is_checked()) continue;
    if (one.in_baseline) {
      verdict.items.push_back({Mark::accepted, "programs", one.place(), "not checked, as in the baseline"});
    } else {
      add_doubt(verdict, "programs", one.place(), one.place() + " was not checked in full: " + one.reason);
    }
  }
  if (!summary.workload) return;
  for (const std::string& doubt : summary.workload->doubts)
    add_doubt(verdict, "problems", "the command", doubt);
  for (const auto* all : {&summary.workload->problems, &summary.workload->neighbours}) {
    for (const Audited& one : *all) {
      const std::string name = one.place() + " " + one.title;
      if (!one.is_checked()) {
        verdict.items.push_back({one.in_baseline ? Mark::accepted : Mark::unchecked, "problems", name,
                                 one.in_baseline ? "not checked, as in the baseline" : one.reason});
      } else if (one.fails() && !one.in_baseline &&
                 std::ranges::count(summary.findings, one.signature, &Finding::signature) == 0) {
        // Its finding's folder was deleted, which mends no model.
        verdict.items.push_back(
            {Mark::failed, "problems", name, one.signature, std::string(name_of(one.result)), one});
      }
    }
  }
}

bool has_run(const Summary& summary, const std::string& asked) {
  return std::ranges::any_of(operators(), [&](const Operator& op) {
    const auto tally = summary.tally.operators.find(op.name);
    return offers({{asked}}, op) && ((tally != summary.tally.operators.end() && tally->second.steps > 0) ||
                                     std::ranges::count(summary.findings, op.name, &Finding::op) > 0);
  });
}

void add_run(Verdict& verdict, const Run& run) {
  const Summary& summary = run.summary;
  const std::string folder = run.folder.string();
  if (!run.failure.empty()) {
    verdict.items.push_back({Mark::failed, "runs", folder, run.failure, upgrade_kind});
    verdict.notes.push_back(run.failure + ".");
    return;
  }
  verdict.items.push_back({run.error.empty() ? Mark::passed : Mark::unchecked, "runs", folder, run.error, "",
                           fmt::format("{} programs, {} steps", summary.tally.programs, summary.tally.steps),
                           summary.seconds});
  if (!run.error.empty()) verdict.doubts.push_back(folder + " " + run.error);
  for (const std::string& name : summary.asked) {
    if (!has_run(summary, name))
      add_doubt(verdict, "operators", name, fmt::format("--ops {}: no step of it ran in {}", name, folder));
  }
  if (run.waiting > 0) {
    add_doubt(verdict, "runs", "pending",
              fmt::format("{} holds {} that the next run will reduce, and tell new or known",
                          (run.folder / "pending").string(), counted(run.waiting, "failure")));
  }
  if (run.damaged > 0) {
    add_doubt(verdict, "runs", "damaged",
              fmt::format("{} holds {} that could not be read", (run.folder / "damaged").string(),
                          counted(run.damaged, "failure")));
  }
}

// What keeps a run without a new finding from meaning that every step was right.
std::vector<std::string> shortfalls_of(const Summary& summary, std::vector<std::string> doubts) {
  // A neighbour that oneDNN refuses says nothing of the model.
  if (summary.workload) {
    const Index left = std::ssize(summary.workload->problems) - summary.workload->checked();
    if (left > 0) doubts.push_back(counted(left, "problem") + " not checked");
    return doubts;
  }
  if (summary.tally.skipped > 0) doubts.push_back(counted(summary.tally.skipped, "step") + " skipped");
  if (summary.tally.unchecked > 0) doubts.push_back(counted(summary.tally.unchecked, "step") + " unchecked");
  for (const Finding& finding : summary.findings) {
    if (finding.is_known()) doubts.push_back("it met the known bug " + finding.known_as);
    if (!finding.is_known() && finding.in_baseline)
      doubts.push_back("it met " + finding.signature + ", of the baseline");
  }
  return doubts;
}

std::vector<std::string> scope_of(const Summary& summary) {
  std::vector<std::string> names, notes = describe(shares_of(*summary.workload));
  if (!notes.empty()) return notes;
  for (const auto& [name, of] : summary.tally.operators) {
    if (of.steps > 0) names.push_back(name);
  }
  if (!names.empty()) notes.push_back(fmt::format("The operators that ran: {}.", fmt::join(names, ", ")));
  if (std::ranges::any_of(summary.workload->problems, [](const Audited& one) { return one.line > 0; }))
    notes.emplace_back(
        "A log shows only what goes through oneDNN, and nothing of a framework's own kernels.");
  return notes;
}

// Empty where a workload's own sentence says as much.
std::string opening_of(const Verdict& verdict, const Summary& summary) {
  const std::optional<Workload>& workload = summary.workload;
  const bool model_fails = workload && (workload->failed() > 0 || !workload->neighbours.empty());
  if (verdict.status == Status::failed) {
    const Index failures = marked(verdict, Mark::failed) - std::ssize(verdict.objections);
    const Index fresh = std::ranges::count_if(summary.findings, &Finding::is_new);
    if (failures == 0) return "Failed: --strict objects";
    if (model_fails) return "";
    if (fresh > 0) return "Failed: " + counted(fresh, "new finding");
    return std::ranges::count(verdict.items, upgrade_kind, &Verdict::Item::kind) > 0
               ? "Failed: a comparison found that an upgrade breaks something"
               : "Failed: an audit met " + counted(failures, "known bug");
  }
  if (verdict.status == Status::incomplete)
    return workload && verdict.doubts == workload->doubts && !model_fails ? "" : not_all_checked;
  if (!workload) {
    const std::string platform = platform_of(summary.environment);
    const Index old = std::ssize(summary.findings);
    return fmt::format("Passed: no new finding{} in {} on {}{}",
                       old > 0 ? fmt::format(", and {} known,", old) : "",
                       counted(summary.tally.programs, "program"), summary.subject,
                       platform.empty() ? "" : " (" + platform + ")");
  }
  return model_fails || workload->checked() < std::ssize(workload->problems)
             ? "Passed, since the baseline has all of this"
             : "";
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 5> names{"passed", "failed", "", "broken", "incomplete"};
  return names[static_cast<std::size_t>(status)];
}

Verdict judge(const Report& report, const Rules& rules) {
  const Summary& summary = report.summary;
  Verdict verdict;
  add_findings(verdict, report);
  add_problems(verdict, summary);
  for (const Run& run : report.runs) add_run(verdict, run);
  for (const std::string& missing : report.missing) add_doubt(verdict, "runs", "shards", missing);
  if (rules.strict) verdict.objections = shortfalls_of(summary, verdict.doubts);
  for (const std::string& objection : verdict.objections)
    verdict.items.push_back({Mark::failed, "strict", objection, objection, "strict"});

  verdict.status = rules.breakage.empty() ? status_of(verdict) : Status::broken;
  verdict.headline = rules.breakage.empty() ? opening_of(verdict, summary) : "Error: " + rules.breakage;
  if (!summary.workload) return verdict;
  // Where another run fails, the audits that ended have no good news to add.
  const bool fails_elsewhere =
      verdict.status == Status::failed && !verdict.headline.empty() && verdict.objections.empty();
  if (!fails_elsewhere)
    verdict.headline += (verdict.headline.empty() ? "" : ". ") + headline_of(*summary.workload);
  std::ranges::copy(scope_of(summary), std::back_inserter(verdict.notes));
  return verdict;
}

Verdict judge(const Comparison& comparison, const Report& searches) {
  Verdict verdict;
  for (const Change& change : comparison.changes) {
    if (change.effect() == Effect::introduced)
      verdict.items.push_back({Mark::failed, comparison.subject, change.finding.signature, "it is new"});
  }
  if (comparison.workload) {
    for (const Affected& one : comparison.workload->affected) {
      if (one.is_broken())
        verdict.items.push_back({Mark::failed, "problems", one.problem.place(), "it broke"});
    }
    for (const Audited& one : comparison.workload->unchecked) {
      if (!one.in_baseline)
        add_doubt(verdict, "problems", one.place(),
                  one.place() +
                      (one.op.empty() ? " runs on neither release: " : " was not checked: " + one.op + ": ") +
                      one.reason);
    }
  }
  for (const Run& run : searches.runs) add_run(verdict, run);
  verdict.status = status_of(verdict);
  const std::string upgrade =
      fmt::format("from {} to {}", release_in_words(comparison.old_release), comparison.new_release);
  if (verdict.status == Status::incomplete) {
    verdict.headline = fmt::format("{}, {}", not_all_checked, upgrade);
  } else if (verdict.status == Status::passed) {
    verdict.headline = "Passed: nothing that was tried breaks " + upgrade;
  } else {
    verdict.headline = "Failed: something breaks " + upgrade;
  }
  if (comparison.workload) verdict.headline += ". " + comparison.workload->headline();
  return verdict;
}

Verdict judge(const std::vector<Trial>& releases) {
  Verdict verdict;
  for (const auto& [release, result] : releases) {
    verdict.items.push_back({result.fails()    ? Mark::failed
                             : result.passes() ? Mark::passed
                                               : Mark::unchecked,
                             "releases", release, std::string(in_plain_words(result))});
  }
  verdict.status = status_of(verdict);
  const auto [first, fixed] = span_of_failures(releases);
  if (first != nullptr) {
    verdict.headline =
        fmt::format("The first that fails is {}{}", first->change,
                    first == releases.data()           ? ", so the bug may be older"
                    : (first - 1)->result.is_skipped() ? ", and the one before it does not run the program"
                                                       : "");
    if (fixed != nullptr) verdict.headline += ". It passes again on " + fixed->change;
  } else if (marked(verdict, Mark::passed) == 0) {
    verdict.headline = "None of them runs the program. This is no pass";
  } else {
    verdict.headline = verdict.status == Status::passed
                           ? "None of them fails"
                           : "Incomplete: none of them fails, but not all of them run the program";
  }
  return verdict;
}

}  // namespace layoutfuzz
