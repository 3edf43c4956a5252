#include "harness/worker/worker.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <limits>
#include <mutex>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/worker/channel.hpp"
#include "harness/worker/death.hpp"
#include "harness/worker/memory.hpp"
#include "harness/worker/variables.hpp"
#include "harness/worker/watchdog.hpp"

namespace layoutfuzz {
namespace {

// How often a program is tried, each time in a new process, when the machine does not let it run to its end.
constexpr int most_tries = 5;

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

 public:
  explicit Process(const Setup& setup, std::array<int, 2> ends = socket_pair())
      : socket_(ends[0]),
        stop_(setup.stop),
        compiles_(!setup.subject->offer.lesser_compilations.empty()),
        has_guard_pages_(setup.subject->has_guard_pages) {
    {
      const Descriptor theirs(ends[1]), memory(memfd_create("progress", MFD_CLOEXEC));
      void* shared = ftruncate(*memory, sizeof(Shared)) == 0
                         ? mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, *memory, 0)
                         : MAP_FAILED;
      if (shared == MAP_FAILED) throw HarnessFailure("cannot start a worker: no shared memory");
      shared_.reset(new (shared) Shared, [](Shared* mapped) { munmap(mapped, sizeof(Shared)); });
      // Standard output is for the summary alone, so what the subject prints goes to standard error.
      pid_ = start_process({.arguments = {"layoutfuzz", "worker", setup.subject->name, setup.fault},
                            .variables = variables_for(setup),
                            .descriptors = {{STDERR_FILENO, STDOUT_FILENO},
                                            {*log_, STDERR_FILENO},
                                            {*theirs, channel_descriptor},
                                            {*memory, progress_descriptor}},
                            .program = setup.executable});
    }
    if (const std::optional<Json> hello = channel_.receive()) platform = hello->get<Platform>();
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
    std::string log;          // if it did not
    std::vector<Json> notes;  // what it sent on its way
  };

  // Nothing if something outside killed the worker or its child, or if that ran short of memory or threads.
  std::optional<Ending> ask(const Json& request, bool fresh) {
    heed_stop();
    busy_ = true;
    if (!platform || ((fresh || spoiled_) && used_ && !replace_child())) return std::nullopt;
    used_ = true;
    shared_->progress.stray_access[0] = '\0';
    shared_->progress.illegal_instruction[0] = '\0';
    shared_->progress.step = 0;
    shared_->progress.delegate = 0;
    shared_->short_of_memory = false;
    Watchdog watchdog;
    if (!channel_.send(request)) return std::nullopt;
    Ending ending;
    std::optional<Json> reply;
    do {
      if (reply) ending.notes.push_back(std::move(reply->at("note")));
      while (!channel_.wait(Watchdog::period.count())) {
        heed_stop();
        if (ending.hung || !watchdog.is_overdue(shared_->progress, shared_->progress.process)) continue;
        ending.hung = true;
        kill(shared_->progress.process, SIGKILL);
      }
      reply = channel_.receive();
    } while (reply && reply->contains("note"));
    if (!reply) return std::nullopt;
    if (reply->contains("error")) throw HarnessFailure(reply->at("error").get<std::string>());
    if (reply->contains("outcome")) {
      busy_ = false;
      ending.outcome = reply->at("outcome").get<Outcome>();
      const std::optional<Failure>& failure = ending.outcome->failure;
      if (failure && ran_short(failure->message)) return std::nullopt;
      // Once oneDNN has failed to generate a kernel, every later one of that process fails too. A
      // compiler gets over its errors, and is slow in a new process.
      spoiled_ = failure && (failure->kind == FindingKind::error ? !compiles_ : !has_guard_pages_);
      return ending.hung ? std::nullopt : std::optional(std::move(ending));
    }
    used_ = false;
    ending.status = reply->at("ended");
    ending.log = take_log();
    if (!ending.hung && (is_killed_from_outside(ending.status) || ran_short(ending.log))) return std::nullopt;
    busy_ = false;
    return ending;
  }

  // Why `ask` gave nothing, or why it did not start.
  std::string hindrance(std::int64_t earlier_kills) {
    const std::string log = take_log();
    if (!shortage_.empty() || ran_short(log)) return shortage_;
    if (kills_for_memory() > earlier_kills)
      return "out of memory: the kernel killed the worker for want of it";
    if (platform) return "something keeps killing the worker; is the machine out of memory?";
    return fmt::format("a worker does not start{}: {}",
                       has_memory_limit() ? fmt::format(", and may be {}", out_of_memory_text()) : "", log);
  }

  // Whether the child ended inside the subject. It answers once.
  bool take_blame() { return shared_->progress.deadline.exchange(0) != 0; }

  Failure failure_of(const Ending& ending, const Program& program) const {
    const auto as = [&](FindingKind kind, std::string message) {
      return fatal_failure(program, shared_->progress, kind, std::move(message));
    };
    const std::string& log = ending.log;
    if (ending.hung) return as(FindingKind::hang, "the step did not end in time");
    if (const std::string report = sanitizer_line(log); !report.empty())
      return as(log.find("DEADLYSIGNAL") == std::string::npos ? FindingKind::sanitizer : FindingKind::crash,
                report);
    std::string message = WIFSIGNALED(ending.status)
                              ? fmt::format("the process died: {}", strsignal(WTERMSIG(ending.status)))
                              : fmt::format("the process exited with status {}", WEXITSTATUS(ending.status));
    for (const std::string_view line : lines_of(log)) {
      // Abseil's notices come long before.
      if (line.empty() || line.starts_with("WARNING") || line.starts_with("I0")) continue;
      message += fmt::format("; it wrote: {}", line.substr(0, 200));
      break;
    }
    return as(FindingKind::crash, message);
  }

  // The start of what was written to standard error since the last call.
  std::string take_log() const {
    std::string log(1 << 14, '\0');
    log.resize(std::max<ssize_t>(pread(*log_, log.data(), log.size(), 0), 0));
    if (ftruncate(*log_, 0) == 0) lseek(*log_, 0, SEEK_SET);
    return log;
  }

  // Whether the child ended in a survey of kernels, for which no program is to blame. It answers once.
  bool take_survey() {
    const bool surveyed = shared_->surveys.exchange(false);
    if (surveyed) take_blame();
    return surveyed;
  }

  Journal& journal() { return shared_->journal; }
  SearchState& search_state() { return shared_->search_state; }
  Guard last_guard() const { return shared_->progress.guard_at_start ? Guard::start : Guard::end; }

  // What an ending says of `program`, which was running.
  Outcome outcome_of(Ending ending, const Program& program, const Setup& setup) {
    if (ending.outcome) return std::move(*ending.outcome);
    const Failure failure = failure_of(ending, program);
    // A subject that corrupts the heap may bring the process down later. The harness alone must survive.
    const Json idly{
        {"program", print(program)}, {"guard", last_guard()}, {"timeout", setup.timeout}, {"idle", true}};
    if (!take_blame() && !ask(idly, true).value_or(Ending{Outcome()}).outcome) {
      throw HarnessFailure(
          fmt::format("{}, in the reference, on this program:\n{}", failure.message, print(program)));
    }
    return {.failure = failure, .steps = failure.step + 1, .triggered = !setup.fault.empty()};
  }

  std::optional<Platform> platform;  // once it has started

 private:
  void heed_stop() const {
    if (stop_ != nullptr && *stop_) throw Stopped();
  }

  // Whether the failure that came with these words is the machine's.
  bool ran_short(const std::string& words) {
    if (const std::string complaint = complaint_of_shortage(words); !complaint.empty()) {
      shortage_ = fmt::format("{}, or of threads: {}", out_of_memory_text(), complaint);
    } else if (shared_->short_of_memory) {
      shortage_ = out_of_memory_text();
    }
    return !shortage_.empty();
  }

  // False if the child had been killed already: the next one would obey, and seem to have crashed.
  bool replace_child() {
    const std::optional<Json> reply = channel_.send({{"quit", true}}) ? channel_.receive() : std::nullopt;
    return reply && reply->value("ended", -1) == 0;
  }

  Descriptor socket_;
  const std::atomic<bool>* stop_;
  bool compiles_;
  bool has_guard_pages_;
  Descriptor log_{memfd_create("log", MFD_CLOEXEC)};
  Channel channel_{*socket_};
  std::shared_ptr<Shared> shared_;
  std::string shortage_;
  pid_t pid_ = 0;
  bool used_ = false;
  bool spoiled_ = false;  // the next program needs a fresh child
  bool busy_ = false;     // a request may still be running
};

std::unique_ptr<Worker::Process> Worker::start(const Setup& setup) {
  std::unique_ptr<Process> process;
  for (int tries = 0; tries < most_tries && !(process && process->platform); ++tries)
    process = std::make_unique<Process>(setup);
  if (!process->platform) throw HarnessFailure(process->hindrance(std::numeric_limits<std::int64_t>::max()));
  return process;
}

Platform Worker::platform_of(const Setup& setup) { return *start(setup)->platform; }

Worker::Worker(Setup setup) : setup_(std::move(setup)) {
  // The first worker has the conditions that the user asked for.
  static std::once_flag first;
  std::call_once(first, [&] {
    throw_when_out_of_memory();
    note_ignored_variables(setup_);
  });
  process_ = start(setup_);
  environment_ = environment_of(*process_->platform, setup_.threads);
  if (!setup_.isa.empty() && !environment_.onednn.empty()) environment_.isa = setup_.isa;
  environment_.target = setup_.target;
  environment_.emulator = setup_.emulator;
}

Worker::~Worker() = default;

SearchState& Worker::search_state() { return process_->search_state(); }

Outcome Worker::run(const Program& program, Guard guard, State state, double timeout) {
  return submit(program, guard, state, timeout);
}

std::pair<Outcome, Guard> Worker::run_both_ends(const Program& program, State state) {
  Outcome outcome = submit(program, std::nullopt, state, 0);
  const Guard guard = process_->last_guard();
  // A mirrored kernel may have ended the process before the run with the guard at the end was over.
  if (outcome.failure && guard == Guard::start) {
    if (Outcome at_end = run(program, Guard::end, State::fresh); at_end.failure)
      return {std::move(at_end), Guard::end};
  }
  return {std::move(outcome), guard};
}

Outcome Worker::submit(const Program& program, std::optional<Guard> guard, State state, double timeout) {
  Json request{{"forget", state == State::forgotten}, {"timeout", timeout > 0 ? timeout : setup_.timeout}};
  if (guard) request["guard"] = *guard;
  request["program"] = print(program);
  for (int tries = 1;; ++tries) {
    if (std::optional<Process::Ending> ending = process_->ask(request, state == State::fresh))
      return process_->outcome_of(std::move(*ending), program, setup_);
    start_anew(tries);
  }
}

Json Worker::notes_of(const Json& request) {
  for (int tries = 1;; ++tries) {
    if (std::optional<Process::Ending> ending = process_->ask(request, true)) {
      process_->take_blame();
      return ending->notes;
    }
    start_anew(tries);
  }
}

std::vector<std::string> Worker::trace(const Program& program, Guard guard) {
  return notes_of(
      {{"program", print(program)}, {"guard", guard}, {"timeout", setup_.timeout}, {"trace", true}});
}

std::string Worker::reproduce(const std::string& format, const Occasion& occasion) {
  const Json notes = notes_of({{"format", format}, {"occasion", occasion}, {"timeout", occasion.timeout}});
  if (notes.empty()) throw std::invalid_argument("the process died before the step's primitive");
  if (notes[0].contains("refusal")) throw std::invalid_argument(notes[0].at("refusal").get<std::string>());
  return notes[0].at("text");
}

void Worker::start_anew(int tries, const std::string& generated) {
  if (tries == 1) earlier_kills_ = kills_for_memory();
  const std::string hindrance = process_->hindrance(earlier_kills_);
  process_ = std::make_unique<Process>(setup_);
  if (tries == most_tries)
    throw HarnessFailure(generated.empty() ? hindrance : hindrance + ", on this program:\n" + generated);
}

std::optional<Outcome> Worker::run(Batch& batch, const std::function<void(const Tally&, Index taken)>& passed,
                                   double timeout) {
  Json request = batch.request();
  request["timeout"] = timeout > 0 ? timeout : setup_.timeout;
  for (int tries = 0; !batch.indices.empty();) {
    request["indices"] = batch.indices;
    const auto take_off = [&] {
      Tally tally;
      const Index taken =
          std::clamp<Index>(process_->journal().move_into(tally), 0, std::ssize(batch.indices));
      tally.programs = std::clamp<Index>(tally.programs, 0, taken);
      process_->journal().move_into(batch.novelties);
      passed(tally, taken);
      batch.indices.erase(batch.indices.begin(), batch.indices.begin() + taken);
      if (taken > 0) tries = 0;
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
      start_anew(++tries, batch.indices.empty() ? "" : print(batch.maker()(batch.indices.front())));
    } else if (!process_->take_survey() && !batch.indices.empty() &&
               (!ending->outcome || ending->outcome->failure)) {
      return process_->outcome_of(std::move(*ending), batch.maker()(batch.indices.front()), setup_);
    }
  }
  return std::nullopt;
}

}  // namespace layoutfuzz
