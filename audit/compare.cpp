// Whether an upgrade is safe. Each release is this program with `--library` or `--python`, or another build
// of it, and is used as a user would.
#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "audit/audit.hpp"
#include "harness/python/subjects.hpp"
#include "harness/support/jobs.hpp"
#include "harness/worker/processor.hpp"
#include "reports/documents.hpp"
#include "triage/store/json.hpp"
#include "triage/store/marks.hpp"

namespace layoutfuzz::audit {
namespace {

using Words = std::vector<std::string>;

constexpr double default_seconds = 60;

struct Build {
  std::string program;
  Choices choices;
  std::string release;
  fs::path campaign;
};

// A program to run on both releases.
struct Contender {
  fs::path file;
  std::string isa;
  std::optional<int> threads;
  std::optional<Finding> finding;  // if fuzzing found it
  const KnownBug* bug = nullptr;   // otherwise
};

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

bool is_a_verdict(int status) {
  return std::ranges::count(std::array{Status::passed, Status::failed, Status::incomplete},
                            static_cast<Status>(status)) > 0;
}

// An old summary goes first, so that it cannot stand in for one that is missing.
Summary replayed(const Build& build, const Contender& contender, const fs::path& out) {
  Choices once = build.choices;
  once.isa = contender.isa.empty() ? std::nullopt : std::optional(contender.isa);
  once.threads = contender.threads;
  once.known = {"none"};
  once.reduce_seconds = 0;
  once.jobs = 1;
  Words command{build.program, "replay", fs::absolute(contender.file), "--out", fs::absolute(out)};
  append(command, once.flags());
  fs::remove_all(out);
  const Finished finished = run_process(command);
  if (!is_a_verdict(finished.status) || !fs::exists(out / "summary.json")) {
    throw HarnessFailure(fmt::format("`{}` gave status {} and no result: {}", fmt::join(command, " "),
                                     finished.status, finished.err));
  }
  return load_summary(out / "summary.json");
}

// Finds out the release, and that the program works, before any time is spent.
Build open_build(const ComparisonPlan& plan, const std::string& program, const char* role,
                 const fs::path& scratch) {
  Build build{program.find('/') == std::string::npos ? program : fs::absolute(program).string(),
              plan.choices};
  if (python::names_an_interpreter(program)) {
    build.program = fs::read_symlink("/proc/self/exe");
    build.choices.target.python = program;
    build.choices.target.python = build.choices.setup().target.python;
  } else if (names_a_library(program)) {
    if (plan.choices.subject != bare_subject)
      throw BadInput(
          program +
          ": only the subject onednn runs on a library; for another, name two builds of this program");
    build.program = fs::read_symlink("/proc/self/exe");
    build.choices.target.library = program;
    build.choices.target = build.choices.setup().target;
  }
  const Contender trivial{scratch / "trivial.lf"};
  write_file(trivial.file, "x = array shape=1\n");
  try {
    build.release = replayed(build, trivial, scratch / "trivial").environment.onednn;
  } catch (const std::runtime_error& error) {
    throw BadInput(fmt::format(
        "{}: not a working {}: {}", program,
        build.choices.target.python.empty() ? "layoutfuzz program" : "interpreter for this subject",
        error.what()));
  }
  build.campaign = plan.out / fmt::format("{}{}-{}", plan.fuzzes() ? "" : "audit-", role, build.release);
  return build;
}

// Runs `fuzz` or `audit`, with the arguments that follow it.
Run searched(const Build& build, const Words& arguments, const Words& users_command) {
  const std::string& name = arguments[0];
  // An interpreter brings its own oneDNN, which its log names.
  const bool is_recorded = !users_command.empty() && !build.choices.target.python.empty();
  Words command{"sh", "-c",
                fmt::format(R"(export {}={}; exec "$0" "$@")", keep_onednn_variable, is_recorded ? "" : "1"),
                build.program};
  append(command, arguments);
  append(command, {"--out", fs::absolute(build.campaign)});
  Choices choices = build.choices;
  // An audit that stops early would seem no longer to run its other problems.
  if (name == "audit") choices.max_findings = 0;
  if (is_recorded) choices.subject.reset();
  append(command, choices.flags());
  if (!users_command.empty()) command.emplace_back("--");
  append(command, users_command);
  fmt::print(stderr, "{}ing {} into {}\n", name, release_in_words(build.release), build.campaign.string());
  // Its status lines pass through. Its findings do not, since they are not yet known to be new.
  const int status = run_process(command, false).status;
  if (status == 2) throw BadInput(build.program + " refused to " + name);
  if (!is_a_verdict(status))
    throw HarnessFailure(fmt::format("{} {} gave status {}", build.program, name, status));
  return load_runs({build.campaign}, build.program)[0];
}

Result result_of(const Summary& summary) {
  if (!summary.findings.empty()) return summary.findings[0].failure.kind;
  return summary.tally.skipped > 0 || !summary.replayed.empty() ? Result::skip() : Result::pass();
}

// Nothing for a known bug that neither release has.
std::optional<Change> change_of(const ComparisonPlan& plan, const std::array<Build, 2>& builds,
                                const Contender& contender, const fs::path& scratch) {
  std::array results{replayed(builds[0], contender, scratch), replayed(builds[1], contender, scratch)};
  const auto fails = [&](int side) { return !results[side].findings.empty(); };
  for (int run = 1; run < runs_for_a_pass && fails(0) != fails(1); ++run) {
    const int side = fails(0) ? 1 : 0;
    results[side] = replayed(builds[side], contender, scratch);
  }
  const int shown = fails(1) ? 1 : 0;
  if (!contender.finding && !fails(shown)) return std::nullopt;
  Change change{contender.finding ? *contender.finding : results[shown].findings[0], result_of(results[0]),
                result_of(results[1])};
  Finding& finding = change.finding;
  if (contender.finding) {
    finding.replay = replay_command(contender.file, builds[shown].program, builds[shown].choices.target);
    return change;
  }
  attribute(finding, *contender.bug);
  finding.signature = signature_of(finding, true);
  finding.origin = {};
  const fs::path out = plan.out / "known";
  finding.replay = replay_command(finding_folder(out, finding) / "finding.json", builds[shown].program,
                                  builds[shown].choices.target);
  save_finding(out, finding);
  return change;
}

// A finding that fares otherwise than the known bug which it was taken for is a bug of its own.
void separate_from_known(Change& change, const std::vector<Change>& known, bool by_kernel) {
  Finding& finding = change.finding;
  const bool agrees = std::any_of(known.begin(), known.end(), [&](const Change& bug) {
    return bug.finding.signature == finding.signature && bug.effect() == change.effect();
  });
  if (agrees || !finding.is_known()) return;
  finding.known_as.clear();
  finding.upstream.clear();
  finding.listing.reset();
  finding.signature = signature_of(finding, by_kernel);
}

// Replays the known bugs, and what either campaign has found.
void compare_campaigns(const ComparisonPlan& plan, const std::array<Build, 2>& builds,
                       const std::array<Run, 2>& runs, const std::vector<KnownBug>& bugs,
                       const fs::path& scratch, Comparison& comparison) {
  const Setup setup = plan.choices.setup();
  std::vector<Contender> contenders;
  for (const KnownBug& bug : bugs) {
    if (!bug.subject.empty() && bug.subject != setup.subject->name) continue;
    if (!can_show_here(bug, setup)) {
      comparison.not_tried.push_back(bug.name);
      continue;
    }
    // Its own conditions come before those that were chosen.
    contenders.push_back({scratch / fmt::format("{}.lf", contenders.size()),
                          bug.isa.empty() ? setup.isa : isa_or_best(setup, bug.isa), bug.threads,
                          std::nullopt, &bug});
    write_file(contenders.back().file, print(bug.program));
  }
  for (const Run& run : runs) {
    for (const Finding& finding : run.summary.findings)
      contenders.push_back({finding_folder(run.folder, finding) / "finding.json", "", std::nullopt, finding});
  }
  fmt::print(stderr, "replaying {} programs on both releases\n", contenders.size());
  std::vector<std::optional<Change>> changes(contenders.size());
  std::atomic<bool> stop = false;
  run_jobs(plan.choices.jobs, stop, [&](int job) {
    for (std::size_t i = job; i < contenders.size() && !stop; i += plan.choices.jobs)
      changes[i] = change_of(plan, builds, contenders[i], scratch / std::to_string(job));
  });

  std::vector<Change> known;
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    std::optional<Change>& change = changes[i];
    if (!change) continue;
    if (contenders[i].finding) {
      separate_from_known(*change, known, setup.subject->offer.kernel_identifies_bug);
    } else {
      known.push_back(*change);
    }
    comparison.changes.push_back(*change);
  }
  // Or `report` would take that folder for a run that was killed.
  Summary listed{.subject = comparison.subject};
  for (const Change& change : known) listed.findings.push_back(change.finding);
  if (!known.empty()) write_file(plan.out / "known/summary.json", to_text(listed));
}

// A neighbour that fails on one release, at its real size and under its own conditions on the other.
Result result_on(const ComparisonPlan& plan, const Build& build, const Audited& neighbour,
                 const fs::path& scratch) {
  const Contender contender{scratch / "neighbour.lf", isa_or_best(plan.choices.setup(), neighbour.isa),
                            neighbour.threads};
  write_file(contender.file, neighbour.program);
  Result result = Result::pass();
  for (int run = 0; run < runs_for_a_pass && result.passes(); ++run)
    result = result_of(replayed(build, contender, scratch / "neighbour"));
  return result;
}

// What became of that problem in another run of the command, or else of all that its line did there.
Audited counterpart(const Audited& problem, const std::vector<Audited>& others) {
  if (const auto same = std::ranges::find(others, problem.text, &Audited::text); same != others.end())
    return *same;
  const auto rank = [&](const Audited& one) {
    const bool is_alike = one.place() == problem.place() && one.op.empty() == problem.op.empty();
    return !is_alike ? 0 : one.result.passes() ? 1 : one.result.is_skipped() ? 2 : 3;
  };
  const auto worst = std::ranges::max_element(others, {}, rank);
  if (worst != others.end() && rank(*worst) > 0) return *worst;
  return {.file = problem.file, .line = problem.line, .title = problem.title, .result = Result::pass()};
}

// Two releases may make different calls for one command. This gives both the same number of problems, each
// beside its counterpart, and one more that stands for the command's own end.
void pair_up(std::array<Workload, 2>& workloads, const std::array<Build, 2>& builds) {
  std::vector<Audited> before, after = workloads[1].problems;
  before.reserve(after.size());
  for (const Audited& one : after) before.push_back(counterpart(one, workloads[0].problems));
  for (const Audited& one : workloads[0].problems) {
    if (!one.fails() || std::ranges::count(before, one.text, &Audited::text) > 0) continue;
    before.push_back(one);
    after.push_back(counterpart(one, workloads[1].problems));
  }
  for (const int side : {0, 1}) {
    Words doubts = workloads[side].doubts;
    const std::string& release = builds[side].release;
    if (std::ranges::count(workloads[side].problems, release, &Audited::release) == 0)
      throw BadInput(fmt::format("the command ran nothing on {}. {}", release_in_words(release),
                                 doubts.empty() ? "It must start its interpreter as `python`" : doubts[0]));
    if (workloads[0].doubts.empty() && workloads[1].doubts.empty()) continue;
    (side == 0 ? before : after)
        .push_back({.file = "the command",
                    .text = "the command",
                    .title = "as a whole",
                    .result = doubts.empty() ? Result::pass() : Result::skip(),
                    .reason = fmt::to_string(fmt::join(doubts, "; "))});
  }
  workloads[0].problems = std::move(before);
  workloads[1].problems = std::move(after);
}

// A reduced program may fail where the user's own does not, so the verdicts are those of the real problems.
void compare_audits(const ComparisonPlan& plan, const std::array<Build, 2>& builds,
                    const std::array<Run, 2>& runs, const fs::path& scratch, Comparison& comparison) {
  std::array workloads{runs[0].summary.workload.value(), runs[1].summary.workload.value()};
  if (!plan.command.empty()) pair_up(workloads, builds);
  if (workloads[0].problems.size() != workloads[1].problems.size())
    throw BadInput("--workload: it changed while it was compared");
  Upgrade& upgrade = comparison.workload.emplace(Upgrade{std::ssize(workloads[0].problems)});
  const auto add = [&](const Audited& problem, int side, Result on_other) {
    upgrade.affected.push_back(
        {problem, side == 0 ? problem.result : on_other, side == 0 ? on_other : problem.result});
    const std::vector<Finding>& findings = runs[side].summary.findings;
    const auto finding = std::ranges::find(findings, problem.signature, &Finding::signature);
    if (finding != findings.end())
      comparison.changes.push_back(
          {*finding, upgrade.affected.back().on_old, upgrade.affected.back().on_new});
  };
  for (Index i = 0; i < upgrade.problems; ++i) {
    const Audited &before = workloads[0].problems[i], &after = workloads[1].problems[i];
    upgrade.checked += before.result.is_skipped() || after.result.is_skipped() ? 0 : 1;
    // A call that we cannot check has run all the same.
    if (after.result.is_skipped() && (before.result.is_skipped() || !after.op.empty())) {
      upgrade.unchecked.push_back(after);
      upgrade.unchecked.back().in_baseline = plan.baseline.has(after);
      continue;
    }
    if (before.result == after.result && !after.fails()) continue;
    const bool shows_old = !after.fails() && (before.fails() || before.result.is_skipped());
    add(shows_old ? before : after, shows_old ? 0 : 1, (shows_old ? after : before).result);
  }
  for (const int side : {1, 0}) {
    for (const Audited& neighbour : workloads[side].neighbours) {
      const auto is_it = [&](const Affected& one) {
        return one.problem.place() == neighbour.place() && one.problem.change == neighbour.change;
      };
      if (std::ranges::none_of(upgrade.affected, is_it))
        add(neighbour, side, result_on(plan, builds[1 - side], neighbour, scratch));
    }
  }
}

void add_listed_bugs(const std::vector<KnownBug>& bugs, const Setup& setup, Comparison& comparison) {
  const auto has = [](const Words& releases, const std::string& one) {
    return std::ranges::count(releases, one) > 0;
  };
  for (const KnownBug& bug : bugs) {
    if (!has(bug.releases, comparison.new_release) || has(bug.releases, comparison.old_release) ||
        !is_of_architecture(bug, setup))
      continue;
    (has(bug.passes_on, comparison.old_release) ? comparison.workload->new_bugs
                                                : comparison.workload->untried_bugs)
        .push_back(bug.name);
  }
}

Words search_command(const ComparisonPlan& plan) {
  const bool fuzzes = plan.fuzzes();
  Words command{fuzzes ? "fuzz" : "audit"};
  for (const std::string& path : plan.workload) {
    if (std::error_code absent; path == "-" || fs::is_other(path, absent))
      throw BadInput("--workload: " + path + " cannot be read twice; save it as a file");
    command.push_back(path.starts_with('-') ? "./" + path : path);
  }
  if (fuzzes || plan.seconds)
    append(command, {"--time", fmt::format("{:.3f}", plan.seconds.value_or(default_seconds))});
  // With one seed, both releases meet the same neighbours.
  if (plan.seed || !fuzzes)
    append(command, {"--seed", std::to_string(plan.seed.value_or(std::random_device()()))});
  for (const std::string& name : plan.operators) append(command, {"--ops", name});
  return command;
}

}  // namespace

std::pair<Comparison, Verdict> compare_builds(const ComparisonPlan& plan) {
  chosen_offer(*plan.choices.setup().subject, plan.operators, "--ops");  // before any time is spent
  const std::vector<KnownBug> bugs = plan.choices.known_bugs();
  const Words command = search_command(plan);
  // This folder holds only the lock, and the marks that tell `report` how the comparison ended.
  const fs::path marks = plan.out / "compare", page = plan.out / "comparison.html",
                 json = plan.out / "comparison.json";
  const FolderLock lock(marks, "comparison");
  mark_unfinished(marks);
  for (const fs::path& stale : {page, json}) {
    if (fs::is_regular_file(fs::symlink_status(stale))) fs::remove(stale);
  }
  const TemporaryFolder folder(plan.out);
  const fs::path& scratch = folder.path();
  const std::array builds{open_build(plan, plan.builds[0], "old", scratch),
                          open_build(plan, plan.builds[1], "new", scratch)};
  const std::array runs{searched(builds[0], command, plan.command),
                        searched(builds[1], command, plan.command)};
  Comparison comparison{plan.choices.setup().subject->name, builds[0].release, builds[1].release,
                        runs[0].summary.tally.programs, runs[1].summary.tally.programs};
  if (plan.fuzzes()) {
    compare_campaigns(plan, builds, runs, bugs, scratch, comparison);
  } else {
    compare_audits(plan, builds, runs, scratch, comparison);
    add_listed_bugs(bugs, plan.choices.setup(), comparison);
  }
  comparison.sort();
  const Report report = merge({runs.begin(), runs.end()});
  const Verdict verdict = judge(comparison, report);
  write_file(json, to_text(comparison, verdict));
  write_page(plan.choices.subjects, report, verdict, page, &comparison);
  if (verdict.status == Status::failed) mark_failed(marks, verdict.headline);
  mark_finished(marks);
  return {comparison, verdict};
}

}  // namespace layoutfuzz::audit
