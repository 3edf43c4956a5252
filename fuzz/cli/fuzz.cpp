#include <algorithm>
#include <cmath>
#include <csignal>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fuzz/campaign/campaign.hpp"
#include "fuzz/campaign/duration.hpp"
#include "fuzz/cli/context.hpp"
#include "fuzz/cli/report.hpp"
#include "reports/terminal.hpp"
#include "reports/verdict.hpp"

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
  Plan plan{.setup = context.setup(),
            .keep_threads = options.threads.has_value(),
            .source = context.source(options.feedback.value_or(usual_feedback_percent)),
            .operators = options.operators,
            .seed = options.seed,
            .shard = options.shard ? std::optional(parse_shard(*options.shard)) : std::nullopt,
            .seconds = options.time.value_or(0),
            .jobs = options.jobs,
            // By this program's name, since one with other subjects needs a libFuzzer program of its own.
            .fuzzer = fs::read_symlink("/proc/self/exe") += "-fuzz-programs",
            .guided_percent = options.guided.value_or(context.offer().bare ? 0 : usual_guided_percent),
            .max_findings = options.max_findings,
            .triage = context.triage(),
            .known = context.known(),
            .out = context.out(),
            .baseline = context.baseline};
  plan.source.sifts = plan.source.offer.bare && options.kernel.empty() && !options.unsifted;
  if (plan.guided_percent > 0 && !fs::exists(plan.fuzzer)) {
    fmt::print(stderr, "note: there is no {}, which Clang builds, so the campaign only generates\n",
               plan.fuzzer.string());
    plan.guided_percent = 0;
  }
  return plan;
}

Campaign::Result run_campaign(const Context& context, const Plan& plan) {
  Console console;
  std::atomic<bool> stop = false;
  Campaign campaign(
      plan, stop,
      [&](const Finding& finding) {
        if (context.fails_on(finding)) console.print(context.prose(), describe(finding) + "\n");
      },
      [&](const std::string& text) { console.print(stderr, "note: " + text + "\n"); });
  console.print(
      stderr, fmt::format("{} {} for {} into {}, seed {}\n",
                          campaign.start().programs > 0 ? "resuming on" : "fuzzing", plan.setup.subject->name,
                          duration_text(plan.seconds), plan.out.string(), campaign.seed()));
  run_jobs(plan.jobs + 1, stop, [&](int job) {
    if (job < plan.jobs) return campaign.work(job);
    for (; !stop; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      if (interrupted) stop = true;
      campaign.tick();
      console.show(campaign);
    }
  });
  Campaign::Result result = campaign.finish();
  if (result.harness_failures > 0)
    mark_unfinished(plan.out, "the harness itself failed " + counted(result.harness_failures, "time"));
  return result;
}

// The exit status of a campaign whose findings alone would give `status`.
int status_of(const Campaign::Result& result, int status) {
  const Summary& summary = result.summary;
  if (result.harness_failures > 0) {
    fmt::print(stderr, "{}: the harness itself failed {} times; the notes above say how\n", program_name(),
               result.harness_failures);
    return 3;
  }
  if (!interrupted && summary.findings.empty() && !summary.tally.checked_an_operator()) {
    fmt::print(stderr, "{}: the run checked nothing: no operator ran to its end\n", program_name());
    return 3;
  }
  return status;
}

Glossary glossary_of(const Context& context) {
  Glossary glossary{.program = program_name()};
  for (const SubjectType& subject : context.subjects) glossary.subjects[subject.name] = subject.summary;
  for (const KnownBug& bug : context.known()) glossary.bugs[bug.name] = bug.title;
  return glossary;
}

void publish(Context& context, const std::vector<fs::path>& folders, const fs::path& page) {
  write_page(context, folders, page);
  fmt::print(context.prose(), "report: {}\n", page.string());
}

}  // namespace

int fuzz(Context& context) {
  handle_signals();
  if (!context.options.out) context.options.out = context.out() / "campaign";
  const Campaign::Result result = run_campaign(context, plan_of(context));
  std::vector<std::string> doubts;
  if (result.waiting > 0) doubts.push_back(waiting_text(result.waiting, context.out()));
  if (context.options.json && !doubts.empty()) fmt::print(stderr, "note: {}\n", doubts[0]);
  const int status = status_of(result, context.conclude(result.summary, doubts));
  publish(context, {context.out()}, context.out() / "report.html");
  return status;
}

int tour(Context& context) {
  handle_signals();
  const std::size_t subjects = std::min(context.subjects.size(), toured_subjects);
  context.options.time = tour_seconds / static_cast<double>(subjects);
  context.options.jobs = std::thread::hardware_concurrency() > 1 ? 2 : 1;
  std::vector<fs::path> folders;
  int status = 0;
  for (std::size_t i = 0; i < subjects && !interrupted; ++i) {
    context.options.subject = context.subjects[i].name;
    Plan plan = plan_of(context);
    if (plan.guided_percent == 0) context.options.guided = 0;
    plan.out /= context.subjects[i].name;
    Campaign::Result result;
    try {
      result = run_campaign(context, plan);
    } catch (const OtherTarget&) {
      plan.out += "-" + Worker(plan.setup).environment().onednn;
      result = run_campaign(context, plan);
    }
    folders.push_back(plan.out);
    status = std::max(status, status_of(result, result.summary.has_new_finding() ? 1 : 0));
  }
  fmt::print("\n{}\n", verdict_of(merge(load_runs(folders, program_name())), glossary_of(context)));
  publish(context, folders, context.out() / "report.html");
  return status;
}

}  // namespace layoutfuzz::cli
