#include <algorithm>
#include <cmath>
#include <csignal>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/context.hpp"
#include "cli/report.hpp"
#include "fuzz/campaign/campaign.hpp"
#include "fuzz/campaign/duration.hpp"
#include "reports/documents.hpp"
#include "reports/first_run.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {
namespace {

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

Plan plan_of(const Context& context) {
  const Options& options = context.options;
  Plan plan{
      .setup = context.setup(),
      .keep_threads = options.threads.has_value(),
      .source = context.source(options.feedback.value_or(usual_feedback_percent)),
      .operators = options.operators,
      .seed = options.seed,
      .shard = options.shard ? std::optional(parse_shard(*options.shard)) : std::nullopt,
      .seconds = options.time.value_or(0),
      .jobs = options.jobs,
      // By this program's name, since one with other subjects needs a libFuzzer program of its own.
      .fuzzer = fs::read_symlink("/proc/self/exe") += "-fuzz-programs",
      .guided_percent = options.guided.value_or(context.offer().single_kernels ? 0 : usual_guided_percent),
      .max_findings = options.max_findings,
      .triage = context.triage(),
      .known = context.known(),
      .out = context.out(),
      .baseline = context.baseline};
  plan.source.sifts = plan.source.offer.single_kernels && options.kernel.empty() && !options.unsifted;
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

Ended run_campaign(const Context& context, const Plan& plan) {
  Console console;
  std::atomic<bool> stop = false;
  Campaign campaign(
      plan, stop,
      [&](const Finding& finding) {
        if (context.fails_on(finding)) console.print(context.prose(), describe(finding) + "\n");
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
  Ended ended{.summary = result.summary, .rules = {context.options.strict, breakage_of(result)}};
  if (!ended.rules.breakage.empty())
    console.print(stderr, program_name() + ": " + ended.rules.breakage + "\n");
  ended.summary.asked = plan.operators;
  context.baseline.mark(ended.summary);
  ended.report = context.report_on({run_of(plan.out, "fuzz", ended.summary)});
  ended.verdict = judge(ended.report, ended.rules);
  write_file(plan.out / "summary.json", to_text(ended.summary, ended.verdict), Sync::yes);
  return ended;
}

Glossary glossary_of(const Context& context) {
  Glossary glossary{.program = program_name()};
  for (const SubjectType& subject : context.subjects) glossary.subjects[subject.name] = subject.summary;
  for (const KnownBug& bug : context.known()) glossary.bugs[bug.name] = bug.title;
  return glossary;
}

// Gives the line that names the page.
std::string publish(const Context& context, const Report& report, const Verdict& verdict,
                    const fs::path& folder) {
  const fs::path page = folder / "report.html";
  write_page(context, report, verdict, page);
  return fmt::format("report: {}\n", page.string());
}

}  // namespace

int fuzz(Context& context) {
  handle_signals();
  if (!context.options.out) context.options.out = context.out() / "campaign";
  // A campaign takes up the findings of a `check` or a `replay`, but would lose what an audit knows.
  if (command_of(context.out()) == "audit") context.options.out = context.out() / "fuzz";
  const auto [summary, report, rules, verdict] = run_campaign(context, plan_of(context));
  const std::string page = publish(context, report, verdict, context.out());
  if (context.options.json) fmt::print(stderr, "{}", page);
  return context.conclude(verdict, to_text(summary, verdict), describe(summary, verdict.doubts) + page);
}

int tour(Context& context) {
  handle_signals();
  const std::size_t subjects = std::min(context.subjects.size(), toured_subjects);
  context.options.time = tour_seconds / static_cast<double>(subjects);
  context.options.jobs = std::thread::hardware_concurrency() > 1 ? 2 : 1;
  // The page of an audit is not this run's to replace.
  const fs::path page_folder = command_of(context.out()) == "audit" ? context.out() / "fuzz" : context.out();
  remove_page(page_folder);
  std::vector<Run> runs;
  Rules rules;
  for (std::size_t i = 0; i < subjects && !interrupted; ++i) {
    context.options.subject = context.subjects[i].name;
    Plan plan = plan_of(context);
    if (plan.guided_percent == 0) context.options.guided = 0;
    plan.out /= context.subjects[i].name;
    Ended ended;
    try {
      ended = run_campaign(context, plan);
    } catch (const OtherTarget&) {
      plan.out += "-" + Worker(plan.setup).environment().onednn;
      ended = run_campaign(context, plan);
    }
    runs.push_back(std::move(ended.report.runs[0]));
    if (!ended.rules.breakage.empty()) rules = ended.rules;
  }
  const Report report = context.report_on(std::move(runs));
  const Verdict verdict = judge(report, rules);
  return context.conclude(verdict, "",
                          fmt::format("\n{}\n{}", describe_first_run(report, verdict, glossary_of(context)),
                                      publish(context, report, verdict, page_folder)));
}

}  // namespace layoutfuzz::cli
