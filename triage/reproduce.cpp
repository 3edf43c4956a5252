#include "triage/reproduce.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/reproducer.hpp>

#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"
#include "harness/worker/processor.hpp"
#include "triage/blame.hpp"

namespace layoutfuzz {
namespace {

// Contents of more elements than this are made periodic. The period is a prime, so that no block hides in it.
constexpr Index most_literal_elements = 64;
constexpr Index period = 31;

// Without the lines by which the known list tells a bug.
std::string leading_comments(const std::string& text) {
  constexpr std::array of_the_list{"# match:", "# trigger:", "# cause:", "# needs:", "# cpu:"};
  std::string comments;
  for (const std::string_view line : lines_of(text)) {
    if (!line.starts_with('#')) break;
    if (std::ranges::any_of(of_the_list, [&](const char* start) { return line.starts_with(start); }))
      continue;
    comments.append(line.substr(line.starts_with("# ") ? 2 : 1)).push_back('\n');
  }
  return comments;
}

int last_primitive(const Program& program, const Outcome& outcome) {
  std::string why;
  for (int step = static_cast<int>(program.steps.size()); step-- > 0;) {
    const Form form = program.steps[step].op->form;
    if (form != Form::compute && form != Form::call && form != Form::read && form != Form::relayout) continue;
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
    for (const char* key : {"fill", "range", "multiple", "divisor"}) step.keys.erase(key);
  }
  return program;
}

// Where and how the program fails, with the guard pages first at its own end and then at the other.
Occasion find_occasion(Case given) {
  const Setup& setup = given.setup;
  if (!offers(setup.subject->offer, Extension::graphs)) given.program = inlined(given.program);
  const Guard first = given.guard;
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
  if (outcome.failure && setup.subject->offer.single_kernels &&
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

void drop_needless_pins(Occasion& occasion, const Setup& own) {
  // Each try of a hang would take a timeout, and an instruction is illegal only under its cap.
  const FindingKind kind = occasion.failure->kind;
  if (kind == FindingKind::hang || kind == FindingKind::illegal_instruction || !own.target.cpu.empty())
    return;
  const auto fails_under = [&](const std::string& isa, int threads) {
    Setup other = own;
    other.isa = isa;
    other.threads = threads;
    const std::optional<Failure> again =
        Worker(other).run(occasion.program, occasion.guard, State::fresh).failure;
    return again && again->kind == kind && again->step == occasion.failure->step;
  };
  const Processor& processor = Processor::of(own);
  std::vector<std::string> caps = processor.caps();
  std::erase_if(caps, [&](const std::string& cap) { return processor.is_below(cap, "avx2"); });
  caps.emplace_back();
  const bool on_any_isa = processor.has("avx2") && std::ranges::all_of(caps, [&](const std::string& cap) {
                            return fails_under(cap, own.threads);
                          });
  const bool on_any_threads = std::ranges::all_of(
      std::array{1, 2, 7, 32}, [&](int threads) { return fails_under(on_any_isa ? "" : own.isa, threads); });
  if (on_any_isa) occasion.platform.isa.clear();
  if (on_any_threads) occasion.threads = 0;
}

std::string printed(const Setup& setup, const Occasion& occasion, const std::string& format) try {
  return Worker(setup).reproduce(reproducer_of({setup.subject, 1}, format).format, occasion);
} catch (const std::invalid_argument& none) {
  throw BadInput(fmt::format("line {} has no {} reproducer: {}", occasion.program.steps.back().line, format,
                             none.what()));
}

}  // namespace

Reproducer reproducer_of(std::span<const SubjectType> subjects, std::string_view format) {
  for (const SubjectType& subject : subjects) {
    for (const Reproducer& one : subject.reproducers) {
      if (one.format == format) return one;
    }
  }
  throw BadInput(format == "python"
                     ? "--as: a Python script is of a subject such as torch-strided; name one with --subject"
                     : fmt::format("--as: no subject of this program has a {} reproducer", format));
}

std::string reproducer(const Case& given, const std::string& format, bool may_pass) {
  const Occasion occasion = find_occasion(given);
  const bool is_onednn = occasion.subject == bare_subject;
  if (!occasion.failure && !may_pass)
    throw BadInput("the program passes on " + (is_onednn ? "bare oneDNN primitives" : occasion.subject));
  if (!occasion.failure) {
    print_note(is_bare(occasion.subject)
                   ? fmt::format("the program passes on bare oneDNN {}, so this is its last primitive",
                                 occasion.platform.onednn)
                   : fmt::format("the program passes on {}, so the script checks nothing", occasion.subject));
  }
  return printed(given.setup, occasion, format);
}

std::string loosely_pinned_reproducer(const Case& given, const std::string& format) {
  Occasion occasion = find_occasion(given);
  if (!occasion.failure) throw BadInput("the program passes on bare oneDNN primitives");
  drop_needless_pins(occasion, given.setup);
  return printed(given.setup, occasion, format);
}

std::string framework_issue(const Choices& choices, Case given) {
  FindingStore store({});
  KnownBugs known({}, given.setup);
  TriageOptions options = choices.triage();
  options.others.clear();
  const std::optional<Finding> finding =
      Session(given.setup, store, known, options).replay(given.program, given.text, given.origin).finding;
  if (!finding)
    throw BadInput(
        fmt::format("the program passes on {}, so there is nothing to report", given.setup.subject->name));
  // The user's own comments may name a model or a path.
  given.text.clear();
  for (const Trial& trial : finding->trials)
    given.text += fmt::format("# {}: {}\n", trial.change, name_of(trial.result));
  given.program = parse(finding->program);
  given.guard = finding->guard;
  return reproducer(given, "issue");
}

std::optional<Program> culprit(const Choices& choices, const Case& on_bare) {
  Setup framework = on_bare.setup;
  framework.subject = choices.subjects.data();
  if (framework.subject->offer.single_kernels || !framework.target.is_linked() ||
      Worker(on_bare.setup).run_both_ends(on_bare.program, State::fresh).first.failure)
    return std::nullopt;
  const auto [outcome, guard] = Worker(framework).run_both_ends(on_bare.program, State::fresh);
  const std::optional<Blame> found =
      outcome.failure ? blame(framework, *on_bare.setup.subject, on_bare.program, guard, choices.triage())
                      : std::nullopt;
  return found && !found->program.empty() ? std::optional(parse(found->program)) : std::nullopt;
}

std::string reproducer_without_running(const Choices& choices, const fs::path& path,
                                       const std::string& format) {
  const std::string file = path.string();
  const bool is_saved = names_a_finding(path);
  const Finding saved =
      is_saved ? load_finding(file) : Finding{.program = read_file(file, max_program_bytes)};
  const Program program = checked_program(file, saved.program, choices.limits);
  const KnownBug header =
      is_saved ? KnownBug{.subject = saved.subject, .isa = saved.cap(), .threads = saved.environment.threads}
               : parse_known(file, saved.program);
  try {
    return reproducer_of(choices.subjects, format)
        .print({.subject = choices.subject.value_or(header.subject),
                .comments = header.title,
                .program = program,
                .platform = {.isa = choices.isa.value_or(header.isa)},
                .threads = choices.threads.value_or(header.threads)});
  } catch (const std::runtime_error& none) {
    throw BadInput(fmt::format("{}: {}", file, none.what()));
  }
}

}  // namespace layoutfuzz
