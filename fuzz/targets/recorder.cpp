#include "fuzz/targets/recorder.hpp"

#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/entry/entry.hpp"
#include "harness/worker/death.hpp"
#include "harness/worker/memory.hpp"
#include "harness/worker/setup.hpp"
#include "harness/worker/watchdog.hpp"
#include "reports/terminal.hpp"
#include "triage/failure_context.hpp"
#include "triage/store/runs.hpp"

namespace layoutfuzz::target {
namespace {

constexpr int most_spooled_alike = 3;

std::atomic<const Recorder::Watch*> watched = nullptr;
std::array<struct sigaction, NSIG> earlier_handlers;

void end_if_short_of_memory() {
  if (watched != nullptr && is_short_of_memory()) end_for_want_of_memory();
}

// Only the first cause of death counts. This allocates in a dying process; should that block, the step's
// deadline passes and `watch_clock` ends the process.
void record_death(FindingKind kind, const std::string& message) noexcept {
  const Recorder::Watch* watch = watched.exchange(nullptr);
  Progress& progress = *probe().progress;
  // Outside the subject it is the harness that failed, and libFuzzer's copy of the input tells of that.
  if (watch == nullptr || progress.deadline == 0) return;
  try {
    watch->recorder.record(watch->program, watch->guard,
                           fatal_failure(watch->program, progress, kind, message));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program_name().c_str(), error.what());
  }
  progress.deadline = 0;  // printing the stack may take longer than a step
}

void on_signal(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;
  if (!note_fault(signal, info, context)) end_if_short_of_memory();
  record_death(FindingKind::crash, fmt::format("the process died: {}", strsignal(signal)));
  // After a fault, the instruction runs again on return, and faults into that handler.
  sigaction(signal, &earlier_handlers[signal], nullptr);
  if (!is_fault) raise(signal);
}

[[noreturn]] void watch_clock() {
  for (Watchdog watchdog;;) {
    std::this_thread::sleep_for(Watchdog::period);
    if (!watchdog.is_overdue(*probe().progress, getpid())) continue;
    record_death(FindingKind::hang, "the step did not end in time");
    std::abort();
  }
}

// libFuzzer sets its handlers after it has initialized the target, so this waits for the first input.
void start_watching() {
  struct sigaction handler {};
  handler.sa_sigaction = on_signal;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT})
    sigaction(signal, &handler, &earlier_handlers[signal]);
  std::atexit(end_if_short_of_memory);  // OpenMP exits when it gets no stack for a thread
  try {
    std::thread(watch_clock).detach();
  } catch (const std::system_error& error) {
    end_for_want_of_memory(error.what());
  }
}

}  // namespace

void end_for_want_of_memory(const char* complaint) {
  std::fprintf(stderr, "%s: %s%s%s\n", program_name().c_str(), out_of_memory_text(),
               *complaint != '\0' ? ", or of threads: " : "", complaint);
  std::_Exit(3);
}

Recorder::Watch::Watch(Recorder& by, const Program& running, Guard end)
    : recorder(by), program(running), guard(end) {
  static std::once_flag once;
  std::call_once(once, start_watching);
  watched = this;
}

Recorder::Watch::~Watch() { watched = nullptr; }

Recorder::Recorder(const Settings& settings)
    : settings_(settings), environment_(environment_of(settings.subject.platform(), settings.threads)) {}

void Recorder::record(const Program& program, Guard guard, const Failure& failure) {
  if (const std::string complaint = complaint_of_shortage(failure.message);
      !complaint.empty() || (probe().progress->stray_access[0] == '\0' && is_short_of_memory()))
    end_for_want_of_memory(complaint.c_str());
  Finding finding = finding_of({settings_.subject.name, settings_.fault, environment_, print(program)},
                               {{program, failure}, guard});
  // It was not tried again, so it must not get the signature of one that does not repeat.
  Finding seen = finding;
  seen.reproduced = 1;
  finding.signature =
      signature_of(seen, settings_.subject.offer.kernel_identifies_bug || !settings_.spool.empty());
  if (settings_.spool.empty()) return save(std::move(finding));
  spool(finding);
}

void Recorder::spool(const Finding& finding) {
  // libFuzzer runs an input twice when it looks for a leak.
  std::set<std::string>& alike = spooled_[finding.signature];
  if (std::ssize(alike) == most_spooled_alike || !alike.insert(finding.program).second) return;
  write_file(
      settings_.spool / fmt::format("{}-{:08x}.lf", name_of(finding.failure.kind), hash_of(finding.program)),
      finding.program);
}

void Recorder::save(Finding finding) const {
  finding.replay = replay_command(finding_folder(settings_.out, finding) / "finding.json", program_name());
  fmt::print(stderr, "{}\n", describe(finding));
  save_finding(settings_.out, finding);
}

}  // namespace layoutfuzz::target

// The sanitizers call this with the last line of a report. Their one death callback stays libFuzzer's, which
// saves the input.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __sanitizer_report_error_summary(const char* summary) {
  std::fprintf(stderr, "%s\n", summary);
  layoutfuzz::target::record_death(layoutfuzz::FindingKind::sanitizer, summary);
}
