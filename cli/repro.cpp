#include "cli/repro.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/reproducer.hpp>

#include "cli/library.hpp"
#include "harness/language/edit.hpp"
#include "triage/blame.hpp"

namespace layoutfuzz::cli {
namespace {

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
  const Environment& where = worker.environment();
  Occasion occasion{
      setup.subject->name,
      leading_comments(given.text) +
          (where.emulator.empty() ? "" : fmt::format("The processor was emulated by {}.\n", where.emulator)),
      given.program,
      {},
      first,
      {where.onednn, where.isa, {}, where.architecture},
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
  if (outcome.failure &&
      std::ranges::count(occasion.program.steps, occasion.program.steps[step].op, &Step::op) > 1 &&
      !worker.run(without_unrelated(occasion.program), occasion.guard, State::fresh).failure)
    occasion.comments +=
        "This fails only after an earlier primitive, as through oneDNN's cache. Only the last is run here.\n";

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

std::string printed(const Setup& setup, const Occasion& occasion, const std::string& format) try {
  return Worker(setup).reproduce(reproducer_of({*setup.subject}, format).format, occasion);
} catch (const std::invalid_argument& none) {
  throw BadInput(fmt::format("line {} has no {} reproducer: {}", occasion.program.steps.back().line, format,
                             none.what()));
}

// The primitive of oneDNN's that makes a program fail on the default subject, if it passes on the bare one.
std::optional<Program> culprit(const Context& context, const Case& given) {
  Setup framework = given.setup;
  framework.subject = context.subjects.data();
  if (framework.subject->offer.single_kernels || !framework.venue.is_linked() ||
      Worker(given.setup).run_both_ends(given.program, State::fresh).first.failure)
    return std::nullopt;
  const auto [outcome, guard] = Worker(framework).run_both_ends(given.program, State::fresh);
  const std::optional<Blame> found =
      outcome.failure ? blame(framework, *given.setup.subject, given.program, guard, context.triage())
                      : std::nullopt;
  return found && !found->program.empty() ? std::optional(parse(found->program)) : std::nullopt;
}

// Nothing runs, so the subject need not be one of this program's.
std::string without_running(const Context& context) {
  const Options& options = context.options;
  const fs::path path = context.only_input();
  const std::string file = path.string();
  const bool is_saved = names_a_finding(path);
  const Finding saved =
      is_saved ? load_finding(file) : Finding{.program = read_file(file, max_program_bytes)};
  const Program program = checked_program(file, saved.program, context.limits());
  const KnownBug header =
      is_saved ? KnownBug{.subject = saved.subject, .isa = saved.cap(), .threads = saved.environment.threads}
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
  return printed(setup, occasion, std::string(format));
}

int repro(Context& context) {
  Options& options = context.options;
  const bool is_issue = options.format == "issue";
  if (!is_issue && !options.libraries.empty())
    throw BadInput("--releases: only --as issue tries other releases");
  if (!is_issue && !reproducer_of(context.subjects, options.format).runs) {
    fmt::print("{}", without_running(context));
    return 0;
  }
  if (options.subject.value_or(bare_subject) != bare_subject)
    throw BadInput("--subject: a reproducer calls oneDNN directly, so it can only be of the subject onednn");
  options.subject = bare_setup(context, {}).subject->name;
  const fs::path file = context.only_input();
  Case given = context.load(file);
  const Guard guard = names_a_finding(file) ? load_finding(file).guard : Guard::end;
  try {
    if (std::optional<Program> primitive = culprit(context, given)) {
      fmt::print(
          stderr,
          "note: the program fails on {} through a bug of oneDNN's, so this is the primitive at fault\n",
          context.subjects[0].name);
      given.program = std::move(*primitive);
    }
    if (is_issue) {
      fmt::print("{}", issue_of(context, given));
      return 0;
    }
    const Occasion occasion = find_occasion(given, given.setup, guard);
    fmt::print("{}", printed(given.setup, occasion, options.format));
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
