#include "fuzz/conform/driver.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/raw.hpp>

namespace layoutfuzz::conformance {

struct Driver::Notes {
  using Text = std::array<char, 2048>;

  Text method{};  // the subject's latest
  Text program{};
  Text mistake{};
  Index cases = 0;
  bool finished = false;
};

namespace {

void write_note(Driver::Notes::Text& note, std::string_view text) {
  note[text.copy(note.data(), note.size() - 1)] = '\0';
}

[[noreturn]] void run_child(const Setup& setup, Driver::Notes& notes, const Check& check) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Standard output is for the verdicts.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  try {
    Driver driver(setup, notes);
    check.run(driver);
    driver.restart();
    notes.finished = true;
    _exit(0);
  } catch (const InvalidProgram& error) {
    write_note(notes.mistake, error.what());
    write_note(notes.method, "");
  } catch (const std::exception& error) {
    write_note(notes.mistake,
               fmt::format("{} throws \"{}\". {}", notes.method.data(), error.what(), check.advice));
  }
  _exit(0);
}

std::string cause_of_death(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("ends the process with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "does not return within --timeout";
  return fmt::format("crashes ({})", strsignal(WTERMSIG(status)));
}

}  // namespace

Driver::Driver(const Setup& setup, Notes& notes) : setup_(setup), notes_(notes) {
  enter("create()");
  subject_ = setup.subject->create(setup.fault);
  if (!subject_) fail("create() gives no subject. Return a new one from it.");
}

void Driver::enter(std::string_view method) const {
  write_note(notes_.method, method);
  alarm(static_cast<unsigned>(std::ceil(setup_.timeout)));
}

void Driver::restart() {
  enter("clear()");
  subject_->clear();
  steps_.clear();
  checker_.emplace();
  admission_.emplace(offer());
  write_note(notes_.program, "");
}

Call Driver::add(const std::string& line) {
  return checker_->add(steps_.emplace_back(parse(line).steps.at(0)));
}

bool Driver::run(const std::string& line) {
  const Call call = add(line);
  enter("Offer::refuses");
  if (admission_->admit(call)) return false;
  const std::string before = notes_.program.data();
  write_note(notes_.program, fmt::format("{}\n    {}", before, print(call.step)));
  Skip skip;
  if (call.step.op->form == Form::array) {
    Values values = expected(call.output->name);
    enter("make()");
    skip = subject_->make(*call.output, call.step.word("layout"), values);
    std::fill(values.begin(), values.end(), 99);
  } else {
    enter("apply()");
    skip = subject_->apply(call);
  }
  if (skip && skip->empty())
    fail("a step is skipped with an empty reason. Give std::nullopt if it ran, or else say why not.");
  if (skip) write_note(notes_.program, before);
  return !skip;
}

void Driver::pass_over(const std::string& line) {
  admission_->admit(add(line));
  write_note(notes_.program, fmt::format("{}\n    {}   # skipped", notes_.program.data(), line));
}

Values Driver::expected(std::string_view name) const {
  const ArrayInfo &array = (*this)[name], &root = array.root();
  return reference::gather(fill(steps_[root.step], root.dtype, count(root.shape())), array.view).values;
}

std::optional<Values> Driver::read(std::string_view name) {
  enter("read()");
  return subject_->read((*this)[name]);
}

std::optional<Raw> Driver::inspect(std::string_view name) {
  const ArrayInfo &array = (*this)[name], &root = array.root();
  if (offer().aliasing == Aliasing::loose && !array.is_whole()) return std::nullopt;
  enter("inspect()");
  std::optional<Raw> raw = subject_->inspect(array);
  if (!raw) return raw;
  if (raw->dtype != root.dtype || count(raw->dims) != count(root.shape())) {
    fail(fmt::format(
        "inspect({}) gives {} of {}, but the storage is {} of {}. Describe the whole storage, also "
        "for a view.",
        name, print(raw->dims), name_of(raw->dtype), print(root.shape()), name_of(root.dtype)));
  }
  const auto is_sound = [&](const Raw::Block& block) {
    return block.axis >= 0 && block.axis < std::ssize(raw->dims) && block.size > 0;
  };
  if (raw->strides.size() != raw->dims.size() || !std::ranges::all_of(raw->blocks, is_sound) ||
      std::ranges::any_of(raw->strides, [](Index stride) { return stride < 0; })) {
    fail(fmt::format(
        "inspect({}) gives no layout. Give each dim a stride of 0 or more, and each block an axis "
        "and a size.",
        name));
  }
  enter("reading the memory that inspect() describes");
  return raw;
}

std::optional<Values> Driver::look(std::string_view name) {
  if (std::optional<Values> values = read(name)) return values;
  const std::optional<Raw> raw = inspect(name);
  if (!raw) return std::nullopt;
  return reference::gather(contents_of(*raw).values, (*this)[name].view).values;
}

void Driver::count_case() { ++notes_.cases; }

void Driver::fail(const std::string& mistake) const {
  write_note(notes_.mistake, mistake);
  _exit(0);
}

void Driver::expect_equal(const std::string& what, const Values& actual, const Values& wanted,
                          const std::string& advice) const {
  if (actual.size() != wanted.size())
    fail(fmt::format("{} gives {} elements, not {}. {}", what, actual.size(), wanted.size(), advice));
  const auto [wrong, right] = std::mismatch(actual.begin(), actual.end(), wanted.begin());
  if (wrong != actual.end())
    fail(fmt::format("{} gives {} at position {}, not {}. {}", what, *wrong, wrong - actual.begin(), *right,
                     advice));
}

Verdict drive(const Setup& setup, const Check& check) {
  void* shared =
      mmap(nullptr, sizeof(Driver::Notes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::fflush(stdout);
  const pid_t child = shared == MAP_FAILED ? -1 : fork();
  if (child < 0) throw HarnessFailure(fmt::format("cannot start a check: {}", std::strerror(errno)));
  if (child == 0) run_child(setup, *new (shared) Driver::Notes, check);
  int status = 0;
  waitpid(child, &status, 0);
  const Driver::Notes notes = *static_cast<Driver::Notes*>(shared);
  munmap(shared, sizeof(Driver::Notes));

  Verdict verdict{check.name, notes.cases};
  if (notes.finished) return verdict;
  std::string mistake = notes.mistake.data();
  if (notes.method[0] == '\0')
    throw HarnessFailure(fmt::format("the check of {}: {}", verdict.check, mistake));
  if (mistake.empty()) {
    mistake = fmt::format("{} {}. {}", notes.method.data(), cause_of_death(status), check.advice);
  }
  verdict.mistakes.push_back(mistake + notes.program.data());
  return verdict;
}

}  // namespace layoutfuzz::conformance
