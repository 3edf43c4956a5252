#include "fuzz/cli/repro.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/reproducer.hpp>

#include "fuzz/mutate/edit.hpp"

namespace layoutfuzz::cli {
namespace {

constexpr std::string_view bare_subject = "onednn";

// Contents of more elements than this are made periodic. The period is a prime, so that no block hides in it.
constexpr Index most_literal_elements = 256;
constexpr Index period = 31;

Setup bare_setup(const Context& context, Setup setup) {
  const auto found = std::find_if(context.subjects.begin(), context.subjects.end(),
                                  [](const SubjectType& subject) { return subject.name == bare_subject; });
  if (found == context.subjects.end())
    throw BadInput("a reproducer needs the onednn subject, which this program lacks");
  setup.subject = &*found;
  setup.fault.clear();
  return setup;
}

Reproducer reproducer_of(const std::vector<SubjectType>& subjects, std::string_view format) {
  for (const SubjectType& subject : subjects) {
    for (const Reproducer& one : subject.reproducers) {
      if (one.format == format) return one;
    }
  }
  throw BadInput(fmt::format("--as: no subject of this program has a {} reproducer", format));
}

std::string leading_comments(const std::string& text) {
  std::string comments;
  for (const std::string_view line : lines_of(text)) {
    if (!line.starts_with('#')) break;
    comments.append(line.substr(line.starts_with("# ") ? 2 : 1)).push_back('\n');
  }
  return comments;
}

int last_primitive(const Program& program, const Outcome& outcome) {
  std::string why;
  for (int step = static_cast<int>(program.steps.size()); step-- > 0;) {
    const Form form = program.steps[step].op->form;
    if (form != Form::compute && form != Form::read && form != Form::relayout) continue;
    const auto record = std::find_if(outcome.records.begin(), outcome.records.end(),
                                     [&](const StepRecord& one) { return one.step == step; });
    if (record == outcome.records.end() || record->skipped.empty()) return step;
    why = fmt::format("; line {} is skipped: {}", program.steps[step].line, record->skipped);
  }
  throw BadInput("no step runs a primitive" + why);
}

Program with_periodic_contents(Program program) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  for (Step& step : program.steps) {
    const ArrayInfo* array = checker.add(step).output;
    if (step.op->form != Form::array || step.has("values") || count(array->shape()) <= most_literal_elements)
      continue;
    step.keys["values"] = {fill(step, array->dtype, period)};
    for (const char* key : {"fill", "range", "multiple"}) step.keys.erase(key);
  }
  return program;
}

// Where and how the program fails, with the guard pages first at that end and then at the other.
Occasion find_occasion(const Case& given, const Setup& setup, Guard first) {
  Worker worker(setup);
  Occasion occasion{setup.subject->name,
                    leading_comments(given.text),
                    given.program,
                    {},
                    first,
                    {worker.environment().onednn, worker.environment().isa},
                    setup.threads,
                    setup.timeout};
  Outcome outcome;
  for (const Guard guard : {first, first == Guard::end ? Guard::start : Guard::end}) {
    outcome = worker.run(given.program, guard, State::fresh);
    if (!outcome.failure) continue;
    occasion.guard = guard;
    break;
  }
  occasion.failure = outcome.failure;
  const int step = outcome.failure ? outcome.failure->step : last_primitive(given.program, outcome);
  occasion.program.steps.resize(step + 1);

  // Shorter data are taken only if the program ends the same way with them.
  const Program periodic = with_periodic_contents(occasion.program);
  if (print(periodic) == print(occasion.program)) return occasion;
  const std::optional<Failure> again = worker.run(periodic, occasion.guard, State::fresh).failure;
  if (again ? outcome.failure && again->step == step && again->kind == outcome.failure->kind
            : !outcome.failure) {
    occasion.program = periodic;
    occasion.failure = again;
  }
  return occasion;
}

std::string print_here(const Setup& setup, const Occasion& occasion, std::string_view format) {
  // The layouts that oneDNN chooses in earlier steps depend on both.
  setenv("ONEDNN_MAX_CPU_ISA", setup.isa.empty() ? "ALL" : upper_case(setup.isa).c_str(), 1);
  if (auto* set_threads = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads")))
    set_threads(setup.threads);
  return reproducer_of({*setup.subject}, format).print(occasion);
}

// The steps before the failing one run once more, and so in a child process.
std::string print_apart(const Setup& setup, const Occasion& occasion, std::string_view format) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw HarnessFailure(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const auto answer = [&](const std::string& text, int status) {
      _exit(write(ends[1], text.data(), text.size()) == std::ssize(text) ? status : 3);
    };
    try {
      answer(print_here(setup, occasion, format), 0);
    } catch (const std::runtime_error& none) {
      answer(none.what(), 2);
    } catch (const std::exception& error) {
      answer(error.what(), 3);
    }
  }
  close(ends[1]);
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(ends[0], piece.data(), piece.size())) > 0;)
    text.append(piece.data(), size);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return text;
  const int line = occasion.program.steps.back().line;
  if (WIFSIGNALED(status))
    text = fmt::format("the process died before the step's primitive: {}", strsignal(WTERMSIG(status)));
  if (WIFEXITED(status) && WEXITSTATUS(status) != 2)
    throw HarnessFailure("cannot print a reproducer: " + text);
  throw BadInput(fmt::format("line {} has no {} reproducer: {}", line, format, text));
}

// Nothing runs, so the subject need not be one of this program's.
std::string python_script(const Context& context) {
  const Options& options = context.options;
  const fs::path path = context.only_input();
  const std::string file = path.string();
  const bool is_saved = names_a_finding(path);
  const Finding saved =
      is_saved ? load_finding(file) : Finding{.program = read_file(file, max_program_bytes)};
  const Program program = checked_program(file, saved.program, context.limits());
  const KnownBug header = is_saved ? KnownBug{.subject = saved.subject,
                                              .isa = saved.environment.isa,
                                              .threads = saved.environment.threads}
                                   : parse_known(file, saved.program);
  try {
    return reproducer_of(context.subjects, options.format)
        .print({.subject = options.subject.value_or(header.subject),
                .comments = header.title,
                .program = program,
                .platform = {.isa = options.isa.value_or(header.isa)},
                .threads = options.threads.value_or(header.threads)});
  } catch (const std::runtime_error& none) {
    throw BadInput(fmt::format("{}: {}", file, none.what()));
  }
}

}  // namespace

std::string reproducer(const Context& context, const Case& given, std::string_view format) {
  const Setup setup = bare_setup(context, given.setup);
  const Occasion occasion = find_occasion(given, setup, Guard::end);
  if (!occasion.failure) throw BadInput("the program passes on bare oneDNN primitives");
  return print_apart(setup, occasion, format);
}

int repro(Context& context) {
  Options& options = context.options;
  if (options.format == "python") {
    fmt::print("{}", python_script(context));
    return 0;
  }
  if (options.subject.value_or(std::string(bare_subject)) != bare_subject)
    throw BadInput("--subject: a reproducer calls oneDNN directly, so it can only be of the subject onednn");
  options.subject = bare_setup(context, {}).subject->name;
  const fs::path file = context.only_input();
  const Case given = context.load(file);
  const Guard guard = names_a_finding(file) ? load_finding(file).guard : Guard::end;
  try {
    const Occasion occasion = find_occasion(given, given.setup, guard);
    fmt::print("{}", print_apart(given.setup, occasion, options.format));
    if (!occasion.failure) {
      fmt::print(stderr, "note: the program passes on bare oneDNN {}, so this is its last primitive\n",
                 occasion.platform.onednn);
    }
  } catch (const BadInput& none) {
    throw BadInput(fmt::format("{}: {}", file.string(), none.what()));
  }
  return 0;
}

}  // namespace layoutfuzz::cli
