#include <algorithm>
#include <cmath>
#include <csignal>
#include <thread>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "fuzz/campaign/campaign.hpp"
#include "fuzz/campaign/duration.hpp"
#include "harness/support/jobs.hpp"
#include "reports/first_run.hpp"

namespace layoutfuzz::cli {
namespace {

// docs/campaigns.md has the measurements behind these shares.
constexpr int usual_guided_percent = 10, usual_feedback_percent = 0;

constexpr double tour_seconds = 30;
constexpr std::size_t toured_subjects = 2;

std::atomic<bool> interrupted = false;

void handle_signals() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int /*number*/) { interrupted = true; });
}

// The status on standard error, and what is printed between. For any thread.
class Console {
 public:
  Console() = default;
  Console(const Console&) = delete;
  ~Console() { print(stderr, ""); }

  void print(std::FILE* stream, const std::string& text) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(has_line_, false)) std::fputs("\r\x1b[K", stderr);
    std::fputs(text.c_str(), stream);
    std::fflush(stream);
  }

  // A terminal gets one line that changes. A log gets about twenty, but at least one in five minutes.
  void show(const Campaign& campaign) {
    const double left = campaign.seconds_left();
    if (left > next_left_) return;
    const Standing now = campaign.standing();
    const double elapsed = now.seconds - campaign.start().seconds;
    const bool is_first = std::isinf(next_left_);
    next_left_ = left - (live_ ? 0.25 : std::clamp((elapsed + left) / 20, 5.0, 300.0));
    if (is_first) return;
    std::string line =
        fmt::format("{}, {} left: {} programs, {:.0f}/s, {} kernels, findings: {} new, {} known",
                    duration_text(elapsed), duration_text(left), now.programs,
                    static_cast<double>(now.programs - campaign.start().programs) / elapsed, now.kernels,
                    now.new_findings, now.findings - now.new_findings);
    // A line that wraps cannot be overwritten.
    if (winsize size{}; live_ && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
      line = line.substr(0, size.ws_col - 1);
    const std::lock_guard lock(mutex_);
    std::fputs((live_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
    has_line_ = live_;
  }

 private:
  bool live_ = isatty(STDERR_FILENO) != 0;
  double next_left_ = HUGE_VAL;
  std::mutex mutex_;
  bool has_line_ = false;
};

struct FuzzCommand {
  Choices choices;
  GeneratorFlags generator;
  OutputFlags output;
  std::optional<double> seconds;
  std::optional<std::string> shard;
  std::optional<int> guided;
  int feedback = usual_feedback_percent;
  bool unsifted = false;

  void add_flags(CLI::App& command) {
    add_time_flag(command, seconds, "How long")->required();
    generator.add_to(command);
    command.add_option("--shard", shard, "Part K, from 0, of N that share a seed and no program [0/1]")
        ->type_name("K/N");
    command
        .add_option("--guided", guided,
                    fmt::format("Percent of the search that libFuzzer guides [{}, and 0 on onednn]",
                                usual_guided_percent))
        ->check(CLI::Range(0, 100));
    command
        .add_option("--feedback", feedback,
                    "Percent of the other programs that are edits of ones that did something new")
        ->check(CLI::Range(0, 100))
        ->capture_default_str();
    command.add_flag("--no-sift", unsifted, "On onednn, run every generated program, whatever its kernels");
    generator.add_kernel_to(command)->excludes("--guided", "--feedback");
    add_run_flags(command, choices);
    output.add_to(command);
    command.get_option("--out")->description("The campaign's folder [layoutfuzz-out/campaign]");
    command.get_option("--isa")->description(
        "The highest instruction set that oneDNN may use [each in turn]");
    command.get_option("--threads")
        ->description("oneDNN's threads in each job [1 to 4 in turn, and on onednn 9 too]");
  }

  Plan plan();
  int run();
};

Plan FuzzCommand::plan() {
  const Source source = generator.source(choices, feedback);
  Plan plan{.setup = choices.setup(),
            .keep_threads = choices.threads.has_value(),
            .source = source,
            .operators = generator.operators,
            .seed = generator.seed,
            .shard = shard ? std::optional(parse_shard(*shard)) : std::nullopt,
            .seconds = *seconds,
            .jobs = choices.jobs,
            // By this program's name, since one with other subjects needs a libFuzzer program of its own.
            .fuzzer = fs::read_symlink("/proc/self/exe") += "-fuzz-programs",
            .guided_percent = guided.value_or(source.offer.single_kernels ? 0 : usual_guided_percent),
            .max_findings = choices.max_findings,
            .triage = choices.triage(),
            .known = choices.known_bugs(),
            .out = output.folder(),
            .baseline = output.baseline};
  plan.triage.reduces_known = output.strict;
  plan.source.sifts = plan.source.offer.single_kernels && !offers(plan.source.offer, Extension::graphs) &&
                      generator.kernel.empty() && !unsifted;
  if (!plan.setup.target.python.empty()) {
    if (guided > 0) throw BadInput("--guided: libFuzzer cannot see into an interpreter");
    plan.guided_percent = 0;
  }
  if (plan.guided_percent > 0 && !fs::exists(plan.fuzzer)) {
    fmt::print(stderr, "note: there is no {}, which Clang builds, so the campaign only generates\n",
               plan.fuzzer.string());
    plan.guided_percent = 0;
  }
  return plan;
}

// How the harness itself failed, if it did.
std::string breakage_of(const Campaign::Result& result) {
  const Summary& summary = result.summary;
  if (result.harness_failures > 0)
    return fmt::format("the harness itself failed {}; the notes above say how",
                       counted(result.harness_failures, "time"));
  const bool is_idle = !interrupted && summary.findings.empty() && !summary.tally.checked_an_operator();
  return is_idle ? "the run checked nothing: no operator ran to its end" : "";
}

struct Ended {
  Summary summary;
  Report report;
  Rules rules;
  Verdict verdict;
};

Ended run_campaign(const OutputFlags& output, const Plan& plan) {
  Console console;
  std::atomic<bool> stop = false;
  Campaign campaign(
      plan, stop,
      [&](const Finding& finding) {
        if (output.fails_on(finding)) console.print(output.prose(), describe(finding) + "\n");
      },
      [&](const std::string& text) { console.print(stderr, "note: " + text + "\n"); });
  remove_page(plan.out);
  console.print(
      stderr, fmt::format("{} {} for {} into {}, seed {}\n",
                          campaign.start().programs > 0 ? "resuming on" : "fuzzing", plan.setup.subject->name,
                          duration_text(plan.seconds), plan.out.string(), campaign.seed()));
  run_jobs(plan.jobs + 1, stop, [&](int job) {
    if (job < plan.jobs) return campaign.work(job);
    for (; !stop; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      if (interrupted) campaign.interrupt();
      campaign.tick();
      console.show(campaign);
    }
  });
  const Campaign::Result result = campaign.finish();
  if (result.harness_failures > 0)
    mark_unfinished(plan.out, "the harness itself failed " + counted(result.harness_failures, "time"));
  Ended ended{.summary = result.summary, .rules = {output.strict, breakage_of(result)}};
  if (!ended.rules.breakage.empty())
    console.print(stderr, program_name() + ": " + ended.rules.breakage + "\n");
  ended.summary.asked = plan.operators;
  output.baseline.mark(ended.summary);
  ended.report = output.report_on({run_of(plan.out, "fuzz", ended.summary)});
  ended.verdict = judge(ended.report, ended.rules);
  write_file(plan.out / "summary.json", to_text(ended.summary, ended.verdict), Sync::yes);
  return ended;
}

Glossary glossary_of(const Choices& choices) {
  Glossary glossary{.program = program_name()};
  for (const SubjectType& subject : choices.subjects) glossary.subjects[subject.name] = subject.summary;
  for (const KnownBug& bug : choices.known_bugs()) glossary.bugs[bug.name] = bug.title;
  return glossary;
}

// Gives the line that names the page.
std::string publish(std::span<const SubjectType> subjects, const Report& report, const Verdict& verdict,
                    const fs::path& folder) {
  const fs::path page = folder / "report.html";
  write_page(subjects, report, verdict, page);
  return fmt::format("report: {}\n", page.string());
}

int FuzzCommand::run() {
  handle_signals();
  if (!output.out) output.out = output.folder() / "campaign";
  // A campaign takes up the findings of a `check` or a `replay`, but would lose what an audit knows.
  if (command_of(output.folder()) == "audit") output.out = output.folder() / "fuzz";
  const auto [summary, report, rules, verdict] = run_campaign(output, plan());
  const std::string page = publish(choices.subjects, report, verdict, output.folder());
  if (output.json) fmt::print(stderr, "{}", page);
  return output.conclude(verdict, to_text(summary, verdict), describe(summary, verdict.doubts) + page);
}

}  // namespace

void add_fuzz(Commands& commands) {
  commands.add<FuzzCommand>("fuzz", "A long campaign; the same --out resumes it");
}

int tour(std::span<const SubjectType> subjects) {
  handle_signals();
  const std::size_t toured = std::min(subjects.size(), toured_subjects);
  FuzzCommand fuzz{.choices = {.subjects = subjects, .jobs = std::min(usable_cores(), 2)},
                   .seconds = tour_seconds / static_cast<double>(toured)};
  const OutputFlags& output = fuzz.output;
  // The page of an audit is not this run's to replace.
  const fs::path page_folder =
      command_of(output.folder()) == "audit" ? output.folder() / "fuzz" : output.folder();
  remove_page(page_folder);
  std::vector<Run> runs;
  Rules rules;
  for (std::size_t i = 0; i < toured && !interrupted; ++i) {
    fuzz.choices.subject = subjects[i].name;
    Plan plan = fuzz.plan();
    if (plan.guided_percent == 0) fuzz.guided = 0;
    plan.out /= subjects[i].name;
    Ended ended;
    try {
      ended = run_campaign(output, plan);
    } catch (const OtherTarget&) {
      plan.out += "-" + Worker(plan.setup).environment().onednn;
      ended = run_campaign(output, plan);
    }
    runs.push_back(std::move(ended.report.runs[0]));
    if (!ended.rules.breakage.empty()) rules = ended.rules;
  }
  const Report report = output.report_on(std::move(runs));
  const Verdict verdict = judge(report, rules);
  return output.conclude(
      verdict, "",
      fmt::format("\n{}\n{}", describe_first_run(report, verdict, glossary_of(fuzz.choices)),
                  publish(subjects, report, verdict, page_folder)));
}

}  // namespace layoutfuzz::cli
