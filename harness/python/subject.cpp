#include "harness/python/subject.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/fill.hpp>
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

class PythonSubject final : public Subject, public Prepares {
 public:
  explicit PythonSubject(int runners) : runners_(runners) {}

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
    const auto& [description, bytes] = found->second;
    const std::string wanted = fmt::format("{} of {}", print(array.shape()), name_of(array.dtype));
    if (description != wanted)
      throw std::runtime_error(fmt::format("'{}' is {}, not {}", array.name, description, wanted));
    const std::size_t size = size_of(array.dtype);
    const auto decode = format_of(array.dtype).decode;
    std::vector<double> values(bytes.size() / size);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = decode(reinterpret_cast<const std::byte*>(&bytes[i * size]));
    return values;
  }

  std::optional<std::uintptr_t> storage_of(const ArrayInfo& array) override {
    return number_in<std::uintptr_t>(ask({"storage", array.name}).at(1));
  }

  void clear() override {
    if (connection_) ask({"clear"});
    arrays_.clear();
    laid_out_.clear();
    is_spoilt_ = false;
  }

  void prepare(std::span<const Program> programs) override {
    std::vector<std::string> parts;
    for (const Program& program : programs) {
      Checker checker({HUGE_VAL, HUGE_VAL});
      for (const Step& step : program.steps) {
        const Call call = checker.add(step);
        if (step.op->form != Form::read) parts.push_back(describe(call));
      }
      parts.emplace_back();
    }
    // What goes wrong here is for the program's own run to find.
    try {
      Connection scout(runners_);
      start(scout);
      const Delegation delegation(scout.process());
      scout.ask({"prepare"}, {parts.begin(), parts.end()});
    } catch (const Gone&) {
      return;
    }
  }

 private:
  struct Delegation {
    explicit Delegation(pid_t to) { probe().progress->delegate = to; }
    Delegation(const Delegation&) = delete;
    ~Delegation() { probe().progress->delegate = 0; }
  };

  static void start(Connection& runner) {
    const std::string isa = lower_case(condition("ONEDNN_MAX_CPU_ISA"));
    runner.ask({"start", isa == "all" ? "" : isa, condition("OMP_NUM_THREADS")});
  }

  Message ask(std::initializer_list<std::string_view> request) try {
    if (!connection_) start(connection_.emplace(runners_));
    const Delegation delegation(connection_->process());
    return connection_->ask(request);
  } catch (const Gone& gone) {
    die_alike(gone.status);
  }

  Skip run(const std::string& step, std::span<const double> values) {
    if (is_spoilt_) return "an earlier graph was refused, perhaps half way";
    Message reply =
        ask({"step", current_guard() == Guard::start ? "1" : "0", step, bytes_of_numbers(values)});
    if (reply[0] == "skipped") return reply.at(1);
    if (reply[0] == "overrun") throw SubjectFailure(FindingKind::out_of_bounds, reply.at(1));
    if (reply[0] == "error") throw std::runtime_error(reply.at(1));
    for (std::size_t i = 1; i + 2 < reply.size(); i += 3)
      arrays_[reply[i]] = {std::move(reply[i + 1]), std::move(reply[i + 2])};
    return std::nullopt;
  }

  int runners_;
  std::optional<Connection> connection_;
  // After each step the runner reads every array, and tells of those that have changed.
  std::map<std::string, std::pair<std::string, std::string>> arrays_;
  std::set<int> laid_out_;  // the storages that are known not to be row-major
  bool is_spoilt_ = false;
};

}  // namespace

std::unique_ptr<Subject> make_subject(int runners) { return std::make_unique<PythonSubject>(runners); }

}  // namespace layoutfuzz::python
