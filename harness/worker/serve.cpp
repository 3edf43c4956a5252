#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/oracle/both_ends.hpp"
#include "harness/python/subjects.hpp"
#include "harness/worker/channel.hpp"
#include "harness/worker/memory.hpp"
#include "harness/worker/worker.hpp"

namespace layoutfuzz {
namespace {

// A program of more work than this is not run a second time for the other guard page.
constexpr double most_work_for_both_ends = 1e8;

// A search that has needed so many new processes will need many more.
constexpr int children_before_warm_up = 10;

Shared* shared = nullptr;

// Whoever handled each signal before: a sanitizer, or the default.
std::array<struct sigaction, NSIG> earlier_handlers;

void note_memory() { shared->short_of_memory = is_short_of_memory(); }

void note_death(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;
  if (!note_fault(signal, info, context)) note_memory();
  // After a fault, the instruction runs again on return, and faults into that handler.
  sigaction(signal, &earlier_handlers[signal], nullptr);
  if (!is_fault) raise(signal);
}

void watch_for_death() {
  // A stack that cannot grow has no room for a handler.
  static std::array<char, 1 << 16> room;
  if (stack_t stack{}; sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {.ss_sp = room.data(), .ss_flags = 0, .ss_size = room.size()};
    sigaltstack(&stack, nullptr);
  }
  struct sigaction handler {};
  handler.sa_sigaction = note_death;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT}) sigaction(signal, &handler, &earlier_handlers[signal]);
  std::atexit(note_memory);
}

// Takes every step and does nothing, so that only the harness can fail.
class Idle final : public Subject {
 public:
  Skip make(const ArrayInfo& /*array*/, const std::string& /*layout*/,
            std::span<const double> /*values*/) override {
    return std::nullopt;
  }
  Skip apply(const Call& call) override { return call.step.op->computes() ? Skip("idle") : std::nullopt; }
  std::optional<std::vector<double>> read(const ArrayInfo& /*array*/) override { return std::nullopt; }
  void clear() override {}
};

Outcome run_program(const Json& request, Subject& subject, const Offer& offer) {
  Idle idle;
  if (request.value("forget", false)) subject.forget();
  const Program program = parse(request.at("program").get_ref<const std::string&>());
  Subject& runner = request.contains("idle") ? idle : subject;
  RunOptions options{.timeout = request.at("timeout"), .offer = &offer};
  if (!request.contains("guard")) return run_at_both_ends(program, runner, options, most_work_for_both_ends);
  options.guard = request.at("guard");
  probe().progress->guard_at_start = options.guard == Guard::start;
  return run(program, runner, options);
}

Json reproduce(const Json& request, const SubjectType& type) try {
  const auto is_it = [&](const Reproducer& one) { return one.format == request.at("format"); };
  const Reproducer& reproducer = *std::find_if(type.reproducers.begin(), type.reproducers.end(), is_it);
  Occasion occasion = request.at("occasion");
  occasion.subject = type.name;
  return {{"text", reproducer.print(occasion)}};
} catch (const std::runtime_error& none) {
  return {{"refusal", none.what()}};
}

[[noreturn]] void answer(const SubjectType& type, const std::string& fault, BatchRunner run_batch,
                         pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  probe().progress->process = getpid();
  watch_for_death();

  Channel channel(channel_descriptor);
  const std::unique_ptr<Subject> subject = type.create(fault);
  bool has_worked = false;
  while (const std::optional<Json> request = channel.receive()) {
    if (request->contains("quit")) _exit(0);
    has_worked = true;
    Json reply;
    try {
      probe().trace = nullptr;
      probe().feedback = nullptr;
      if (request->contains("trace"))
        probe().trace = [&](const std::string& program) { channel.send({{"note", program}}); };
      Outcome outcome;
      if (request->contains("format")) {
        channel.send({{"note", reproduce(*request, type)}});
      } else if (request->contains("indices")) {
        outcome = run_batch(*request, *subject, type.offer, *shared);
      } else {
        outcome = run_program(*request, *subject, type.offer);
      }
      if (outcome.failure) note_memory();
      reply["outcome"] = outcome;
    } catch (const std::bad_alloc&) {
      shared->short_of_memory = true;
      _exit(3);
    } catch (const std::exception& error) {
      reply["error"] = error.what();
    }
    channel.send(reply);
  }
  if (!has_worked) _exit(0);
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): lets a coverage build write its counts
}

// A child goes first, so that a library which dies of it does not take this process along.
void warm_up(const SubjectType& type) {
  const pid_t scout = fork();
  if (scout == 0) {
    constexpr unsigned most_seconds = 10;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(most_seconds);
    type.warm_up();
    _exit(0);
  }
  if (int status = 0; scout > 0 && waitpid(scout, &status, 0) == scout && status == 0) type.warm_up();
}

}  // namespace

int serve(const std::vector<SubjectType>& subjects, const std::vector<std::string>& arguments,
          BatchRunner run_batch) {
  const auto named = [&](const SubjectType& type) {
    return arguments.size() == 2 && type.name == arguments[0];
  };
  const auto own = std::find_if(subjects.begin(), subjects.end(), named);
  // Far from all else, where a kernel that runs past its buffers does not get. The address is only a hint.
  void* const apart = reinterpret_cast<void*>(std::uintptr_t{1} << 46);  // NOLINT(performance-no-int-to-ptr)
  void* mapped = mmap(apart, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, progress_descriptor, 0);
  if (arguments.size() != 2 || mapped == MAP_FAILED) return 2;
  const std::optional<SubjectType> type = own != subjects.end() ? *own : python::served_subject(arguments[0]);
  if (!type) return 2;
  shared = static_cast<Shared*>(mapped);
  probe().progress = &shared->progress;
  throw_when_out_of_memory();
  // If the kernel has to kill for memory, the supervisor should live to say so.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  // Tables that every child would build. Nothing here may start a thread: OpenMP does not survive a fork.
  validate(parse("x = array shape=1x8x1 layout=aBc8b"));
  const Platform platform = type->platform();
  const Channel channel(channel_descriptor);
  const pid_t self = getpid();
  int search_children = 0;
  for (Json message = platform; channel.send(message);) {
    if (type->warm_up && shared->searches && ++search_children == children_before_warm_up) warm_up(*type);
    const pid_t child = fork();
    if (child == 0) answer(*type, arguments[1], run_batch, self);
    int status = 0;
    if (child < 0) std::perror("fork");
    if (child < 0 || waitpid(child, &status, 0) != child) return 3;
    message = {{"ended", status}};
  }
  _exit(0);  // no program has run here, and oneDNN's destructors take milliseconds
}

}  // namespace layoutfuzz
