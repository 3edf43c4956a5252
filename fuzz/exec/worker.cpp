#include "fuzz/exec/worker.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/exec/channel.hpp"
#include "fuzz/exec/child.hpp"
#include "fuzz/generate/generate.hpp"
#include "fuzz/mutate/edit.hpp"

namespace layoutfuzz {
namespace {

// How often a program is tried when something outside keeps killing its process.
constexpr int most_tries = 5;
constexpr const char* keeps_being_killed =
    "something keeps killing the worker; is the machine out of memory?";

class Descriptor {
 public:
  /// Moves it clear of the numbers that a worker's descriptors get.
  explicit Descriptor(int opened)
      : number_(opened < 0 ? opened : fcntl(opened, F_DUPFD_CLOEXEC, progress_descriptor + 1)) {
    if (number_ < 0) throw HarnessFailure(fmt::format("cannot start a worker: {}", std::strerror(errno)));
    close(opened);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int operator*() const { return number_; }

 private:
  int number_;
};

// No subject sends itself these: they come from a user, a batch system or the kernel's lack of memory.
bool is_killed_from_outside(int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

std::array<int, 2> socket_pair() {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return ends;
}

// The line of a sanitizer's report that says what it found, or nothing.
std::string sanitizer_line(const std::string& log) {
  for (const char* marker : {"runtime error: ", "ERROR: AddressSanitizer: "}) {
    const std::size_t at = log.find(marker);
    if (at != std::string::npos) return log.substr(at, log.find('\n', at) - at);
  }
  return "";
}

}  // namespace

class Worker::Process {
 public:
  explicit Process(const Setup& setup, std::array<int, 2> ends = socket_pair())
      : socket_(ends[0]), stop_(setup.stop) {
    {
      const Descriptor theirs(ends[1]), memory(memfd_create("progress", MFD_CLOEXEC));
      void* shared = ftruncate(*memory, sizeof(Shared)) == 0
                         ? mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, *memory, 0)
                         : MAP_FAILED;
      if (shared == MAP_FAILED) throw HarnessFailure("cannot start a worker: no shared memory");
      shared_.reset(new (shared) Shared, [](Shared* mapped) { munmap(mapped, sizeof(Shared)); });
      spawn(setup, *theirs, *memory);
    }
    if (const std::optional<Json> hello = channel_.receive())
      platform = {hello->at("onednn"), hello->at("isa")};
  }

  ~Process() {
    // A child that is idle ends by itself, and one that is not ends with its parent.
    if (busy_) kill(pid_, SIGKILL);
    shutdown(*socket_, SHUT_RDWR);
    waitpid(pid_, nullptr, 0);
  }

  struct Ending {
    std::optional<Outcome> outcome;  // if the child lived to give one
    int status = 0;
    bool hung = false;
  };

  // Nothing if something outside killed the worker or its child.
  std::optional<Ending> ask(const Json& request, bool fresh) {
    heed_stop();
    busy_ = true;
    if (!platform || ((fresh || spoiled_) && used_ && !replace_child())) return std::nullopt;
    used_ = true;
    shared_->progress.guard_hit = false;
    shared_->progress.illegal_instruction[0] = '\0';
    shared_->progress.step = 0;
    if (!channel_.send(request)) return std::nullopt;
    Ending ending;
    while (!channel_.wait(20)) {
      heed_stop();
      const std::int64_t deadline = shared_->progress.deadline;
      if (deadline == 0 || ending.hung ||
          std::chrono::steady_clock::now().time_since_epoch() < std::chrono::nanoseconds(deadline))
        continue;
      ending.hung = true;
      kill(shared_->progress.process, SIGKILL);
    }
    const std::optional<Json> reply = channel_.receive();
    if (!reply) return std::nullopt;
    if (reply->contains("error")) throw HarnessFailure(reply->at("error").get<std::string>());
    if (reply->contains("outcome")) {
      busy_ = false;
      ending.outcome = reply->at("outcome").get<Outcome>();
      // Once oneDNN has failed to generate a kernel, every later one of that process fails too.
      spoiled_ = ending.outcome->failure && ending.outcome->failure->kind == FindingKind::error;
      return ending.hung ? std::nullopt : std::optional(std::move(ending));
    }
    used_ = false;
    ending.status = reply->at("ended");
    if (!ending.hung && is_killed_from_outside(ending.status)) return std::nullopt;
    busy_ = false;
    return ending;
  }

  // Whether the child ended inside the subject. It answers once.
  bool take_blame() { return shared_->progress.deadline.exchange(0) != 0; }

  Failure failure_of(const Ending& ending) {
    Failure failure{FindingKind::crash, shared_->progress.step, shared_->progress.kernel.data()};
    failure.undocumented = shared_->progress.undocumented.data();
    const std::string log = take_log(), report = sanitizer_line(log);
    if (ending.hung) {
      failure.kind = FindingKind::hang;
      failure.message = "the step did not end in time";
    } else if (shared_->progress.illegal_instruction[0] != '\0') {
      failure.kind = FindingKind::illegal_instruction;
      failure.message = shared_->progress.illegal_instruction.data();
    } else if (shared_->progress.guard_hit) {
      failure.kind = FindingKind::out_of_bounds;
      failure.message = "a guard page beside a buffer was touched";
    } else if (!report.empty()) {
      failure.kind =
          log.find("DEADLYSIGNAL") == std::string::npos ? FindingKind::sanitizer : FindingKind::crash;
      failure.message = report;
    } else {
      failure.message = WIFSIGNALED(ending.status)
                            ? fmt::format("the process died: {}", strsignal(WTERMSIG(ending.status)))
                            : fmt::format("the process exited with status {}", WEXITSTATUS(ending.status));
      if (!log.empty())
        failure.message += "; it wrote: " + log.substr(0, std::min<std::size_t>(log.find('\n'), 200));
    }
    return failure;
  }

  // The start of what was written to standard error since the last call.
  std::string take_log() const {
    std::string log(1 << 14, '\0');
    log.resize(std::max<ssize_t>(pread(*log_, log.data(), log.size(), 0), 0));
    if (ftruncate(*log_, 0) == 0) lseek(*log_, 0, SEEK_SET);
    return log;
  }

  Journal& journal() { return shared_->journal; }
  Guard last_guard() const { return shared_->progress.guard_at_start ? Guard::start : Guard::end; }

  // What an ending says of `program`, which was running.
  Outcome outcome_of(Ending ending, const Program& program, const Setup& setup) {
    if (ending.outcome) return std::move(*ending.outcome);
    Failure failure = failure_of(ending);
    // A subject that corrupts the heap may bring the process down later. The harness alone must survive.
    const Json idly{
        {"program", print(program)}, {"guard", last_guard()}, {"timeout", setup.timeout}, {"idle", true}};
    if (!take_blame() && !ask(idly, true).value_or(Ending{Outcome()}).outcome) {
      throw HarnessFailure(
          fmt::format("{}, in the reference, on this program:\n{}", failure.message, print(program)));
    }
    // Between two programs of a series, the step is still that of the first.
    failure.step = std::clamp(failure.step, 0, static_cast<int>(program.steps.size()) - 1);
    Checker checker = checker_after(program, failure.step);
    failure.operands = declared_operands(checker, checker.add(program.steps[failure.step]));
    return {.failure = failure, .steps = failure.step + 1, .triggered = !setup.fault.empty()};
  }

  std::optional<Platform> platform;  // once it has started

 private:
  void heed_stop() const {
    if (stop_ != nullptr && *stop_) throw Stopped();
  }

  // False if the child had been killed already: the next one would obey, and seem to have crashed.
  bool replace_child() {
    const std::optional<Json> reply = channel_.send({{"quit", true}}) ? channel_.receive() : std::nullopt;
    return reply && reply->value("ended", -1) == 0;
  }

  void spawn(const Setup& setup, int socket, int memory) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    // Standard output is for the summary alone, so what the subject prints goes to standard error.
    for (const auto& [from, to] : {std::pair{STDERR_FILENO, STDOUT_FILENO},
                                   {*log_, STDERR_FILENO},
                                   {socket, channel_descriptor},
                                   {memory, progress_descriptor}}) {
      posix_spawn_file_actions_adddup2(&actions, from, to);
    }
    // In a group of its own, so that an interrupt from the terminal is not taken for a crash.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    std::vector<std::string> arguments{"layoutfuzz", "worker", setup.subject->name, setup.fault},
        variables = variables_for(setup);
    const int error = posix_spawn(&pid_, setup.executable.c_str(), &actions, &attributes,
                                  pointers(arguments).data(), pointers(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw HarnessFailure(fmt::format("cannot start a worker: {}", std::strerror(error)));
  }

  Descriptor socket_;
  const std::atomic<bool>* stop_;
  Descriptor log_{memfd_create("log", MFD_CLOEXEC)};
  Channel channel_{*socket_};
  std::shared_ptr<Shared> shared_;
  pid_t pid_ = 0;
  bool used_ = false;
  bool spoiled_ = false;  // the next program needs a fresh child
  bool busy_ = false;     // a request may still be running
};

Worker::Worker(Setup setup) : setup_(std::move(setup)) {
  for (int tries = 0; tries < most_tries && !(process_ && process_->platform); ++tries)
    process_ = std::make_unique<Process>(setup_);
  if (!process_->platform) throw HarnessFailure("a worker does not start: " + process_->take_log());
  environment_ = environment_of(*process_->platform, setup_.threads);
  if (!setup_.isa.empty() && !environment_.onednn.empty()) environment_.isa = setup_.isa;
}

Worker::~Worker() = default;

Outcome Worker::run(const Program& program, Guard guard, State state, double timeout) {
  return submit(program, guard, state, timeout);
}

std::pair<Outcome, Guard> Worker::run_both_ends(const Program& program, State state) {
  Outcome outcome = submit(program, std::nullopt, state, 0);
  return {std::move(outcome), process_->last_guard()};
}

Outcome Worker::submit(const Program& program, std::optional<Guard> guard, State state, double timeout) {
  Json request{{"program", print(program)},
               {"forget", state == State::forgotten},
               {"timeout", timeout > 0 ? timeout : setup_.timeout}};
  if (guard) request["guard"] = *guard;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (std::optional<Process::Ending> ending = process_->ask(request, state == State::fresh))
      return process_->outcome_of(std::move(*ending), program, setup_);
    process_ = std::make_unique<Process>(setup_);
  }
  throw HarnessFailure(keeps_being_killed);
}

std::optional<Outcome> Worker::run(Series& series, const std::function<void(const Tally&)>& passed,
                                   double timeout) {
  for (int tries = 0; !series.indices.empty();) {
    const Json request{{"operators", series.offer.operators},
                       {"seed", series.seed},
                       {"indices", series.indices},
                       {"timeout", timeout > 0 ? timeout : setup_.timeout}};
    const auto take_off = [&] {
      Tally tally;
      process_->journal().move_into(tally);
      tally.programs = std::clamp<Index>(tally.programs, 0, std::ssize(series.indices));
      passed(tally);
      series.indices.erase(series.indices.begin(), series.indices.begin() + tally.programs);
      if (tally.programs > 0) tries = 0;
    };
    std::optional<Process::Ending> ending;
    try {
      ending = process_->ask(request, false);
    } catch (...) {
      take_off();
      throw;
    }
    take_off();
    if (!ending) {
      if (++tries == most_tries) throw HarnessFailure(keeps_being_killed);
      process_ = std::make_unique<Process>(setup_);
    } else if (!series.indices.empty() && (!ending->outcome || ending->outcome->failure)) {
      return process_->outcome_of(std::move(*ending),
                                  generate(series.offer, series.seed, series.indices.front()), setup_);
    }
  }
  return std::nullopt;
}

}  // namespace layoutfuzz
