#include <algorithm>
#include <csignal>
#include <cstdlib>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/exec/channel.hpp"
#include "fuzz/exec/worker.hpp"
#include "fuzz/generate/generate.hpp"

namespace layoutfuzz {
namespace {

// A program of more work than this is not run a second time for the other guard page.
constexpr double most_work_for_both_ends = 1e8;

// Whoever handled a fault before: a sanitizer, or the default.
struct sigaction earlier_handler;

void note_guard_hit(int signal, siginfo_t* info, void* /*context*/) {
  probe().progress->guard_hit = is_guard_page(info->si_addr);
  // The instruction runs again on return, and faults into that handler.
  sigaction(signal, &earlier_handler, nullptr);
  if (info->si_code <= 0) raise(signal);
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
  const auto run_with = [&](Guard guard) {
    probe().progress->guard_at_start = guard == Guard::start;
    return run(program, request.contains("idle") ? idle : subject, {guard, request.at("timeout"), &offer});
  };
  if (request.contains("guard")) return run_with(request.at("guard"));
  Outcome outcome = run_with(Guard::end);
  return outcome.failure || outcome.work > most_work_for_both_ends ? std::move(outcome)
                                                                   : run_with(Guard::start);
}

// Gives the outcome of the first program that fails. It may stop early without one.
Outcome run_series(const Json& request, Subject& subject, const Offer& offer, Journal& journal) {
  Offer narrowed = offer;
  request.at("operators").get_to(narrowed.operators);
  const std::uint64_t seed = request.at("seed");
  const double timeout = request.at("timeout");
  for (const std::uint64_t index : request.at("indices")) {
    const Program program = generate(narrowed, seed, index);
    if (!journal.has_room_for(program)) break;
    Outcome outcome = run(program, subject, {guard_for(index), timeout, &offer});
    if (outcome.failure) return outcome;
    journal.add(program, outcome);
  }
  return {};
}

[[noreturn]] void answer(const SubjectType& type, const std::string& fault, pid_t parent, Journal& journal) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  probe().progress->process = getpid();
  struct sigaction handler {};
  handler.sa_sigaction = note_guard_hit;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &handler, &earlier_handler);

  Channel channel(channel_descriptor);
  const std::unique_ptr<Subject> subject = type.create(fault);
  while (const std::optional<Json> request = channel.receive()) {
    if (request->contains("quit")) _exit(0);
    Json reply;
    try {
      reply["outcome"] = request->contains("indices") ? run_series(*request, *subject, type.offer, journal)
                                                      : run_program(*request, *subject, type.offer);
    } catch (const std::exception& error) {
      reply["error"] = error.what();
    }
    channel.send(reply);
  }
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): lets a coverage build write its counts
}

}  // namespace

int serve(const std::vector<SubjectType>& subjects, const std::vector<std::string>& arguments) {
  const auto named = [&](const SubjectType& type) {
    return arguments.size() == 2 && type.name == arguments[0];
  };
  const auto type = std::find_if(subjects.begin(), subjects.end(), named);
  void* shared = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, progress_descriptor, 0);
  if (type == subjects.end() || shared == MAP_FAILED) return 2;
  probe().progress = &static_cast<Shared*>(shared)->progress;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  // Tables that every child would build. Nothing here may start a thread: OpenMP does not survive a fork.
  validate(parse("x = array shape=1x8x1 layout=aBc8b"));
  const Platform platform = type->platform();
  const Channel channel(channel_descriptor);
  const pid_t self = getpid();
  for (Json message{{"onednn", platform.onednn}, {"isa", platform.isa}}; channel.send(message);) {
    const pid_t child = fork();
    if (child == 0) answer(*type, arguments[1], self, static_cast<Shared*>(shared)->journal);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) return 3;
    message = {{"ended", status}};
  }
  return 0;
}

}  // namespace layoutfuzz
