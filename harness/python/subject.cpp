#include "harness/python/subject.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <set>
#include <sstream>
#include <utility>

#include <fmt/core.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/probe.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "harness/python/connection.hpp"
#include "harness/python/describe.hpp"
#include "harness/python/guards/status.hpp"
#include "harness/worker/batch.hpp"

namespace layoutfuzz::python {
namespace {

std::string condition(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

// The supervisor tells what that means, as it does for a library in this process.
[[noreturn]] void die_alike(int status) {
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  // A worker's standard error is a file, which the runner shares.
  auto& stray = probe().progress->stray_access;
  if (WEXITSTATUS(status) == guard_status && pread(STDERR_FILENO, stray.data(), stray.size(),
                                                   lseek(STDERR_FILENO, 0, SEEK_END) - std::ssize(stray)) < 0)
    stray = {"touches a guard page beside a buffer"};
  _exit(WEXITSTATUS(status));
}

class PythonSubject final : public Subject, public RunsAhead {
 public:
  PythonSubject(int runners, std::size_t at_once) : runners_(runners), at_once_(at_once) {
    // On a shared core an answer should not interrupt the runner: each side would empty the other's caches.
    const sched_param usual{};
    if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &usual);
  }

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    if (!is_row_major(layout)) laid_out_.insert(array.storage);
    return run(describe(array, layout), values);
  }

  Skip apply(const Call& call) override {
    const Step& step = call.step;
    if (!is_row_major(step.word("layout"))) laid_out_.insert(call.output->storage);
    Skip skip = run(describe(call), {});
    probe().non_plain = std::ranges::any_of(call.operands(), [&](const ArrayInfo* x) {
      return !x->view.contiguous() || laid_out_.contains(x->storage);
    });
    if (step.op->form == Form::drop) arrays_.erase(step.inputs[0]);
    is_spoilt_ = is_spoilt_ || (skip && step.op->is_call());
    return skip;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override {
    const auto found = arrays_.find(array.name);
    if (found == arrays_.end()) throw std::runtime_error(fmt::format("'{}' is not there", array.name));
    auto& [description, bytes, decoded_for, values] = found->second;
    if (decoded_for == array.id) return values;
    const std::string wanted = fmt::format("{} of {}", print(array.shape()), name_of(array.dtype));
    if (description != wanted)
      throw std::runtime_error(fmt::format("'{}' is {}, not {}", array.name, description, wanted));
    const std::size_t size = size_of(array.dtype);
    const auto decode = format_of(array.dtype).decode;
    values.resize(bytes.size() / size);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = decode(reinterpret_cast<const std::byte*>(&bytes[i * size]));
    decoded_for = array.id;
    return values;
  }

  std::optional<std::uintptr_t> storage_of(const ArrayInfo& array) override {
    const auto found = storages_.find(array.name);
    return found != storages_.end() ? std::optional(found->second) : std::nullopt;
  }

  void clear() override {
    stop_running_ahead();
    if (std::exchange(has_asked_, false)) ask({"clear"});
    if (is_in_series_ && !ahead_.empty()) ahead_.pop_front();
    taken_ = 0;
    arrays_.clear();
    laid_out_.clear();
    is_spoilt_ = false;
  }

  std::size_t programs_wanted() const override { return ahead_.empty() && at_once_ > 1 ? at_once_ : 0; }
  void set_in_series(bool is_in_series) override { is_in_series_ = is_in_series; }

  void expect(const Program& program) override {
    if (at_once_ > 1) return;
    std::vector<Exchange>& tape = ahead_.emplace_back();
    for (auto& [step, values] : describe(program)) tape.push_back({std::move(step), std::move(values)});
  }

  void run_ahead(std::span<const std::pair<Program, Guard>> programs, double seconds) override {
    std::vector<std::vector<Exchange>> asked;
    Message parts;
    for (const auto& [program, guard] : programs) {
      std::vector<Exchange>& own = asked.emplace_back();
      for (auto& [step, values] : describe(program)) {
        parts.insert(parts.end(), {std::to_string(asked.size() - 1), end_of(guard), step, values});
        own.push_back({std::move(step), std::move(values)});
      }
    }
    ahead_.assign(programs.size(), {});
    Message reply;
    try {
      if (!scout_) start(scout_.emplace(runners_));
      reply = scout_->ask({"ahead", std::to_string(seconds)}, {parts.begin(), parts.end()});
    } catch (const Gone&) {
      scout_.reset();  // they run one by one, which tells whose fault that was
      return;
    }
    for (auto part = reply.begin() + 1; part != reply.end();) {
      const std::size_t number = std::stoul(part[0]);
      const auto end = part + 3 + std::stol(part[2]);
      Exchange& exchange = ahead_[number].emplace_back(std::move(asked[number][ahead_[number].size()]));
      exchange.kernel = part[1];
      exchange.reply.assign(part + 3, end);
      part = end;
    }
  }

 private:
  struct Delegation {
    explicit Delegation(pid_t to) { probe().progress->delegate = to; }
    Delegation(const Delegation&) = delete;
    ~Delegation() { probe().progress->delegate = 0; }
  };

  // What the runner has last said of an array.
  struct Told {
    std::string description;
    std::string bytes;
    int decoded_for = -1;  // the id of the array that `values` were read as
    std::vector<double> values = {};
  };

  // A step that has run ahead.
  struct Exchange {
    std::string step;
    std::string values;
    std::string kernel = {};
    Message reply = {};
  };

  static const char* end_of(Guard guard) { return guard == Guard::start ? "start" : "end"; }

  static void start(Connection& runner) {
    const std::string isa = lower_case(condition("ONEDNN_MAX_CPU_ISA"));
    runner.ask({"start", isa == "all" ? "" : isa, condition("OMP_NUM_THREADS")});
  }

  void send(std::initializer_list<std::string_view> request,
            const std::vector<std::string_view>& more = {}) try {
    if (!connection_) start(connection_.emplace(runners_));
    connection_->send(request, more);
  } catch (const Gone& gone) {
    die_alike(gone.status);
  }

  Message answer() try {
    const Delegation delegation(connection_->process());
    return connection_->answer();
  } catch (const Gone& gone) {
    die_alike(gone.status);
  }

  Message ask(std::initializer_list<std::string_view> request) {
    send(request);
    return answer();
  }

  // The runner gets the whole program with its first step, and answers as it goes.
  Message next_answer(std::vector<Exchange>& tape) {
    if (taken_ == 0) {
      std::vector<std::string_view> parts;
      for (const Exchange& one : tape) parts.insert(parts.end(), {one.step, one.values});
      has_asked_ = is_running_ahead_ = true;
      send({"steps", end_of(current_guard())}, parts);
    }
    Message reply = answer();
    if (++taken_ < tape.size() && reply[0] == "ok") return reply;
    is_running_ahead_ = false;
    taken_ = 0;
    tape.clear();
    return reply;
  }

  // Steps that the oracle has not come to may crash or hang, and are no one's finding.
  void stop_running_ahead() {
    if (!std::exchange(is_running_ahead_, false)) return;
    connection_.reset();
    has_asked_ = false;
  }

  Message reply_to(const std::string& step, std::string_view values) {
    if (is_in_series_ && !ahead_.empty()) {
      std::vector<Exchange>& tape = ahead_.front();
      if (taken_ < tape.size() && tape[taken_].step == step && tape[taken_].values == values) {
        if (at_once_ <= 1) return next_answer(tape);
        note_kernel(tape[taken_].kernel, false, false);
        return std::move(tape[taken_++].reply);
      }
      // The oracle has gone another way.
      stop_running_ahead();
      for (const Exchange& earlier : std::span(tape).first(std::exchange(taken_, 0)))
        ask({"steps", end_of(current_guard()), earlier.step, earlier.values});
      tape.clear();
    }
    has_asked_ = true;
    return ask({"steps", end_of(current_guard()), step, values});
  }

  Skip run(const std::string& step, std::span<const double> values) {
    if (is_spoilt_) return "an earlier graph was refused, perhaps half way";
    Message reply = reply_to(step, bytes_of_numbers(values));
    is_spoilt_ = reply[0] == "abandoned";
    if (reply[0] == "skipped" || is_spoilt_) return reply.at(1);
    if (reply[0] == "overrun") throw SubjectFailure(FindingKind::out_of_bounds, reply.at(1));
    if (reply[0] == "error") throw std::runtime_error(reply.at(1));
    storages_.clear();
    std::istringstream numbers(reply.at(1));
    for (std::string name; numbers >> name;) numbers >> storages_[name];
    for (std::size_t i = 2; i + 2 < reply.size(); i += 3)
      arrays_[reply[i]] = {std::move(reply[i + 1]), std::move(reply[i + 2])};
    return std::nullopt;
  }

  int runners_;
  std::size_t at_once_;
  std::optional<Connection> connection_;
  std::optional<Connection> scout_;  // which runs programs ahead
  std::deque<std::vector<Exchange>>
      ahead_;              // for this program and the next ones; empty for one that did not pass
  std::size_t taken_ = 0;  // of this program's
  bool has_asked_ = false;
  bool is_running_ahead_ = false;  // `connection_` owes answers
  bool is_in_series_ = false;
  // After each step the runner reads every array, and tells of those that have changed.
  std::map<std::string, Told> arrays_;
  std::map<std::string, std::uintptr_t> storages_;  // after a call
  std::set<int> laid_out_;                          // the storages that are known not to be row-major
  bool is_spoilt_ = false;
};

}  // namespace

std::unique_ptr<Subject> make_subject(int runners, std::size_t programs_at_once) {
  return std::make_unique<PythonSubject>(runners, programs_at_once);
}

}  // namespace layoutfuzz::python
