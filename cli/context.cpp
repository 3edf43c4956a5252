#include "cli/context.hpp"

#include <algorithm>
#include <future>
#include <random>

#include <fmt/format.h>

#include "cli/library.hpp"
#include "fuzz/entry/choices.hpp"
#include "harness/worker/processor.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {
namespace {

// How many times as long a step may take under an emulator.
constexpr double emulation_factor = 4;

// An edit of a program that reaches a kernel mostly does so too, and a new program seldom.
constexpr int aimed_edit_percent = 60;

void note_lack_of(const std::string& isa, const char* what) {
  fmt::print(stderr,
             "note: this CPU lacks {}, or this oneDNN does, so the {} runs on the best that they have\n", isa,
             what);
}

void check_threads(int threads) {
  if (threads < 1 || threads > most_threads)
    throw BadInput(fmt::format("{} threads are not from 1 to {}", threads, most_threads));
}

void check_isa(const Processor& processor, const std::string& isa) {
  const std::vector<std::string> names = processor.names();
  if (std::find(names.begin(), names.end(), isa) == names.end())
    throw BadInput(fmt::format("--isa: {} is not one of {}", isa, fmt::join(names, ", ")));
  if (!processor.has(isa)) throw BadInput("--isa: this CPU lacks " + isa);
}

}  // namespace

Venue Context::venue() const {
  return {full_name_of_library(options.library.value_or("")), options.cpu.value_or(""),
          options.launcher.value_or("")};
}

Setup Context::setup(const Finding* saved) const {
  Setup setup{.timeout = options.timeout, .venue = venue()};
  const std::string name =
      options.subject.value_or(!setup.venue.is_linked() || !options.kernel.empty() ? bare_subject
                               : saved != nullptr                                  ? saved->subject
                                                                                   : subjects[0].name);
  setup.subject = &chosen_subject(subjects, name, options.subject ? "--subject" : "the finding's subject");
  // A finding's launcher is a command, and its library a program's folder, so only a flag may name those.
  if (saved != nullptr && name == bare_subject && !options.cpu && !options.launcher)
    setup.venue.cpu = saved->environment.venue.cpu;
  if (!setup.venue.is_linked()) {
    if (name != bare_subject)
      throw BadInput(setup.venue.flags()[0] +
                     ": only the subject onednn can run on another oneDNN or processor");
    equip(setup);
    if (!setup.launcher().empty()) setup.timeout *= emulation_factor;
  }
  if (saved != nullptr) {
    if (setup.subject->name == saved->subject) setup.fault = saved->fault;
    setup.threads = saved->environment.threads;
    setup.isa = isa_or_best(setup, saved->cap());
    if (!options.isa && setup.isa != saved->cap()) note_lack_of(saved->environment.isa, "finding");
  }
  setup.fault = chosen_fault(*setup.subject, options.fault.value_or(setup.fault), "--inject");
  setup.isa = options.isa.value_or(setup.isa);
  if (options.isa) check_isa(Processor::of(setup), *options.isa);
  setup.threads = options.threads.value_or(setup.threads);
  check_threads(setup.threads);
  return setup;
}

Offer Context::offer() const { return chosen_offer(*setup().subject, options.operators, "--ops"); }

Source Context::source(int edited_percent) const {
  if (options.kernel.empty()) return {offer(), 0, edited_percent};
  if (!offer().single_kernels) throw BadInput("--kernel: only the subject onednn can be aimed at a kernel");
  return {offer(), 0, aimed_edit_percent, {}, "*" + options.kernel + "*"};
}

std::uint64_t Context::seed() {
  if (!options.seed) options.seed = std::random_device()();
  return *options.seed;
}

TriageOptions Context::triage() const {
  TriageOptions triage{options.reduce_seconds, limits()};
  for (const SubjectType& subject : subjects) triage.others.push_back(&subject);
  return triage;
}

std::vector<KnownBug> Context::known() const {
  std::vector<KnownBug> bugs;
  for (const std::string& source : options.known)
    std::ranges::move(load_known(source), std::back_inserter(bugs));
  return bugs;
}

Case Context::load(const fs::path& file) const {
  Case given;
  if (names_a_finding(file)) {
    const Finding saved = load_finding(file);
    given = {checked_program(file.string() + ": program", saved.program, limits()),
             saved.original_program,
             saved.origin,
             setup(&saved),
             {saved.cap(), saved.environment.threads}};
    given.step = saved.failure.step;
  } else {
    const std::string text = read_file(file, max_program_bytes);
    given = {checked_program(file.string(), text, limits()),
             text,
             {file.string()},
             setup(),
             read_needs(file.string(), text)};
    Setup& own = given.setup;
    own.threads = options.threads.value_or(std::max(given.needs.threads, 1));
    check_threads(own.threads);
    if (!options.isa) own.isa = isa_or_best(own, given.needs.isa);
    if (!options.isa && own.isa != given.needs.isa) note_lack_of(given.needs.isa, "program");
  }
  given.lacks_isa = !options.isa && given.setup.isa != given.needs.isa;
  return given;
}

std::string Case::why_not_checked(Outcome outcome) const {
  if (step) {
    if (outcome.failure) return "";
    std::erase_if(outcome.records, [&](const StepRecord& record) { return record.step != *step; });
  }
  if (lacks_isa && !outcome.failure)
    return fmt::format("it needs {}, which this CPU or this oneDNN lacks", needs.isa);
  return layoutfuzz::why_not_checked(program, outcome);
}

fs::path Context::only_input() const {
  const std::vector<fs::path> files = inputs_under(options.paths[0]);
  if (files.size() > 1)
    throw BadInput(fmt::format("{}: the folder has {} programs; name one", options.paths[0], files.size()));
  return files[0];
}

Report Context::report_on(std::vector<Run> runs) const {
  Report report = merge(std::move(runs));
  baseline.mark(report.summary);
  return report;
}

int Context::conclude(const Verdict& verdict, const std::string& json, const std::string& text) const {
  fmt::print("{}", options.json ? json : text);
  std::fflush(stdout);
  if (options.json) {
    for (const std::string& doubt : verdict.doubts) fmt::print(stderr, "note: {}\n", doubt);
  }
  fmt::print(prose(), "{}", describe(verdict));
  return verdict.exit_status();
}

void run_jobs(int jobs, std::atomic<bool>& stop, const std::function<void(int)>& job) {
  std::vector<std::future<void>> running;
  running.reserve(jobs);
  for (int number = 0; number < jobs; ++number) {
    running.push_back(std::async(std::launch::async, [&, number] {
      try {
        job(number);
      } catch (...) {
        stop = true;
        throw;
      }
    }));
  }
  for (std::future<void>& one : running) one.get();
}

}  // namespace layoutfuzz::cli
