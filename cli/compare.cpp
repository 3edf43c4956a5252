// Whether an upgrade is safe. Each release is this program with `--library`, or another build of it, and is
// used as a user would.
#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "cli/library.hpp"
#include "cli/report.hpp"
#include "harness/support/process.hpp"
#include "harness/worker/processor.hpp"
#include "reports/documents.hpp"
#include "reports/terminal.hpp"
#include "triage/store/marks.hpp"

namespace layoutfuzz::cli {
namespace {

using Words = std::vector<std::string>;

constexpr double default_seconds = 60;

// A race may spare one run, so a release that looks better than the other gets this many to fail in.
constexpr int runs_for_a_pass = 3;

struct Build {
  std::string program;
  Venue venue;
  std::string release;
  fs::path campaign;
};

// A program to run on both releases.
struct Suspect {
  fs::path file;
  Words flags;
  std::optional<Finding> finding;  // if fuzzing found it
  const KnownBug* bug = nullptr;   // otherwise
};

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

bool is_a_verdict(int status) {
  return std::ranges::count(std::array{Status::passed, Status::failed, Status::incomplete},
                            static_cast<Status>(status)) > 0;
}

// What fuzzing and replaying share.
Words common_flags(const Options& options, const Build& build) {
  Words flags{"--subject",    *options.subject,
              "--timeout",    fmt::to_string(options.timeout),
              "--max-memory", fmt::to_string(options.max_memory),
              "--max-work",   fmt::to_string(options.max_work)};
  if (options.fault) append(flags, {"--inject", *options.fault});
  append(flags, build.venue.flags());
  return flags;
}

// The summary of a command. An old summary goes first, so that it cannot stand in for one that is missing.
Summary replayed(const Context& context, const Build& build, const Suspect& suspect, const fs::path& out) {
  Words command{build.program, "replay", fs::absolute(suspect.file), "--known", "none", "--reduce-time",
                "0",           "--out",  fs::absolute(out)};
  append(command, common_flags(context.options, build));
  append(command, suspect.flags);
  fs::remove_all(out);
  const Finished finished = run_process(command);
  if (!is_a_verdict(finished.status) || !fs::exists(out / "summary.json")) {
    throw HarnessFailure(fmt::format("`{}` gave status {} and no result: {}", fmt::join(command, " "),
                                     finished.status, finished.err));
  }
  return load_summary(out / "summary.json");
}

// Finds out the release, and that the program works, before any time is spent.
Build open_build(const Context& context, const std::string& program, const char* role,
                 const fs::path& scratch) {
  Build build{program.find('/') == std::string::npos ? program : fs::absolute(program).string(),
              context.venue()};
  if (names_a_library(program)) {
    if (context.options.subject != bare_subject)
      throw BadInput(
          program +
          ": only the subject onednn runs on a library; for another, name two builds of this program");
    build.program = fs::read_symlink("/proc/self/exe");
    build.venue.library = full_name_of_library(program);
    Setup setup{.venue = build.venue};
    equip(setup);
  }
  const Suspect trivial{scratch / "trivial.lf"};
  write_file(trivial.file, "x = array shape=1\n");
  try {
    build.release = replayed(context, build, trivial, scratch / "trivial").environment.onednn;
  } catch (const std::runtime_error& error) {
    throw BadInput(fmt::format("{}: not a working layoutfuzz program: {}", program, error.what()));
  }
  build.campaign = context.out() / fmt::format("{}{}-{}", context.options.workload.empty() ? "" : "audit-",
                                               role, build.release);
  return build;
}

// Runs `fuzz` or `audit`, with the arguments that follow it and the flags that both take.
Run searched(const Context& context, const Build& build, Words command) {
  const Options& options = context.options;
  const std::string name = command[0];
  command.insert(
      command.begin(),
      {"sh", "-c", fmt::format(R"(export {}=1; exec "$0" "$@")", keep_onednn_variable), build.program});
  append(command, {"--jobs", std::to_string(options.jobs), "--out", fs::absolute(build.campaign)});
  append(command, {"--reduce-time", fmt::to_string(options.reduce_seconds)});
  append(command, common_flags(options, build));
  if (options.seed) append(command, {"--seed", std::to_string(*options.seed)});
  if (options.isa) append(command, {"--isa", *options.isa});
  if (options.threads) append(command, {"--threads", std::to_string(*options.threads)});
  // An audit that stops early would seem no longer to run its other problems.
  if (options.max_findings > 0 && name == "fuzz")
    append(command, {"--max-findings", std::to_string(options.max_findings)});
  for (const std::string& name : options.operators) append(command, {"--ops", name});
  for (const std::string& source : options.known) append(command, {"--known", source});
  fmt::print(stderr, "{}ing oneDNN {} into {}\n", name, build.release, build.campaign.string());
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
std::optional<Change> change_of(const Context& context, const std::array<Build, 2>& builds,
                                const Suspect& suspect, const fs::path& scratch) {
  std::array results{replayed(context, builds[0], suspect, scratch),
                     replayed(context, builds[1], suspect, scratch)};
  const auto fails = [&](int side) { return !results[side].findings.empty(); };
  for (int run = 1; run < runs_for_a_pass && fails(0) != fails(1); ++run) {
    const int side = fails(0) ? 1 : 0;
    results[side] = replayed(context, builds[side], suspect, scratch);
  }
  const int shown = fails(1) ? 1 : 0;
  if (!suspect.finding && !fails(shown)) return std::nullopt;
  Change change{suspect.finding ? *suspect.finding : results[shown].findings[0], result_of(results[0]),
                result_of(results[1])};
  Finding& finding = change.finding;
  if (suspect.finding) {
    finding.replay = replay_command(suspect.file, builds[shown].program, builds[shown].venue);
    return change;
  }
  attribute(finding, *suspect.bug);
  finding.signature = signature_of(finding, true);
  finding.origin = {};
  const fs::path out = context.out() / "known";
  finding.replay = replay_command(finding_folder(out, finding) / "finding.json", builds[shown].program,
                                  builds[shown].venue);
  save_finding(out, finding);
  return change;
}

// Its own conditions come before the flags.
Suspect suspect_of(const Context& context, const KnownBug& bug, const fs::path& file) {
  const Options& options = context.options;
  Suspect suspect{file, {"--threads", std::to_string(bug.threads)}, std::nullopt, &bug};
  const std::string isa = bug.isa.empty() ? options.isa.value_or("") : isa_or_best(context.setup(), bug.isa);
  if (!isa.empty()) append(suspect.flags, {"--isa", isa});
  write_file(file, print(bug.program));
  return suspect;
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
void compare_campaigns(const Context& context, const std::array<Build, 2>& builds,
                       const std::array<Run, 2>& runs, const std::vector<KnownBug>& bugs,
                       const fs::path& scratch, Comparison& comparison) {
  const Options& options = context.options;
  const bool by_kernel = context.offer().kernel_identifies_bug;
  std::vector<Suspect> suspects;
  for (const KnownBug& bug : bugs) {
    if (!bug.subject.empty() && bug.subject != *options.subject) continue;
    if (!can_show_here(bug, context.setup())) {
      comparison.not_tried.push_back(bug.name);
      continue;
    }
    suspects.push_back(suspect_of(context, bug, scratch / fmt::format("{}.lf", suspects.size())));
  }
  for (const Run& run : runs) {
    for (const Finding& finding : run.summary.findings)
      suspects.push_back({finding_folder(run.folder, finding) / "finding.json", {}, finding});
  }
  fmt::print(stderr, "replaying {} programs on both releases\n", suspects.size());
  std::vector<std::optional<Change>> changes(suspects.size());
  std::atomic<bool> stop = false;
  run_jobs(options.jobs, stop, [&](int job) {
    for (std::size_t i = job; i < suspects.size() && !stop; i += options.jobs)
      changes[i] = change_of(context, builds, suspects[i], scratch / std::to_string(job));
  });

  std::vector<Change> known;
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    std::optional<Change>& change = changes[i];
    if (!change) continue;
    if (suspects[i].finding) {
      separate_from_known(*change, known, by_kernel);
    } else {
      known.push_back(*change);
    }
    comparison.changes.push_back(*change);
  }
  // Or `report` would take that folder for a run that was killed.
  Summary listed{.subject = comparison.subject};
  for (const Change& change : known) listed.findings.push_back(change.finding);
  if (!known.empty()) write_file(context.out() / "known/summary.json", to_text(listed));
}

// A neighbour that fails on one release, at its real size and under its own conditions on the other.
Result result_on(const Context& context, const Build& build, const Audited& neighbour,
                 const fs::path& scratch) {
  Suspect suspect{scratch / "neighbour.lf", {"--threads", std::to_string(neighbour.threads)}};
  if (const std::string isa = isa_or_best(context.setup(), neighbour.isa); !isa.empty())
    append(suspect.flags, {"--isa", isa});
  write_file(suspect.file, neighbour.program);
  Result result = Result::pass();
  for (int run = 0; run < runs_for_a_pass && result.passes(); ++run)
    result = result_of(replayed(context, build, suspect, scratch / "neighbour"));
  return result;
}

// A reduced program may fail where the user's own does not, so the verdicts are those of the real problems.
void compare_audits(const Context& context, const std::array<Build, 2>& builds,
                    const std::array<Run, 2>& runs, const fs::path& scratch, Comparison& comparison) {
  const std::array workloads{runs[0].summary.workload.value(), runs[1].summary.workload.value()};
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
    if (before.result.is_skipped() && after.result.is_skipped()) {
      upgrade.unchecked.push_back(after);
      upgrade.unchecked.back().in_baseline = context.baseline.has(after);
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
        add(neighbour, side, result_on(context, builds[1 - side], neighbour, scratch));
    }
  }
}

Words search_command(Context& context) {
  const Options& options = context.options;
  const Words time{"--time", fmt::format("{:.3f}", options.time.value_or(default_seconds))};
  Words command{options.workload.empty() ? "fuzz" : "audit"};
  for (const std::string& path : options.workload) {
    if (std::error_code absent; path == "-" || fs::is_other(path, absent))
      throw BadInput("--workload: " + path + " cannot be read twice; save it as a file");
    command.push_back(path.starts_with('-') ? "./" + path : path);
  }
  if (options.workload.empty() || options.time) append(command, time);
  // Both releases then meet the same neighbours.
  if (!options.workload.empty()) context.seed();
  return command;
}

}  // namespace

int compare(Context& context) {
  Options& options = context.options;
  options.subject = options.subject.value_or("onednn");
  context.offer();  // refuses a bad flag before any time is spent
  const std::vector<KnownBug> bugs = context.known();
  const Words command = search_command(context);
  // This folder holds only the lock, and the marks that tell `report` how the comparison ended.
  const fs::path marks = context.out() / "compare", page = context.out() / "comparison.html",
                 json = context.out() / "comparison.json";
  const FolderLock lock(marks, "comparison");
  mark_unfinished(marks);
  for (const fs::path& stale : {page, json}) {
    if (fs::is_regular_file(fs::symlink_status(stale))) fs::remove(stale);
  }
  const TemporaryFolder folder(context.out());
  const fs::path& scratch = folder.path();
  const std::array builds{open_build(context, options.paths[0], "old", scratch),
                          open_build(context, options.paths[1], "new", scratch)};
  const std::array runs{searched(context, builds[0], command), searched(context, builds[1], command)};
  Comparison comparison{*options.subject, builds[0].release, builds[1].release,
                        runs[0].summary.tally.programs, runs[1].summary.tally.programs};
  if (options.workload.empty()) {
    compare_campaigns(context, builds, runs, bugs, scratch, comparison);
  } else {
    compare_audits(context, builds, runs, scratch, comparison);
  }
  comparison.sort();
  const Report report = merge({runs.begin(), runs.end()});
  const Verdict verdict = judge(comparison, report);
  write_file(json, to_text(comparison, verdict));
  write_page(context, report, verdict, page, &comparison);
  if (verdict.status == Status::failed) mark_failed(marks, verdict.headline);
  mark_finished(marks);
  std::string text = describe(comparison);
  for (const std::string& doubt : verdict.doubts) text += "not settled: " + doubt + "\n";
  return context.conclude(verdict, to_text(comparison, verdict), text + "report: " + page.string() + "\n");
}

}  // namespace layoutfuzz::cli
