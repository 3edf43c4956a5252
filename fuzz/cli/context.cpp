#include "fuzz/cli/context.hpp"

#include <algorithm>
#include <future>
#include <random>

#include <fmt/format.h>

#include "fuzz/cli/library.hpp"
#include "fuzz/entry/choices.hpp"
#include "fuzz/exec/processor.hpp"
#include "reports/json.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {
namespace {

// How many times as long a step may take under an emulator.
constexpr double emulation_factor = 4;

// An edit of a program that reaches a kernel mostly does so too, and a new program seldom.
constexpr int aimed_edit_percent = 60;

// What keeps a run without a new finding from meaning that every step was right.
std::vector<std::string> shortfalls_of(const Summary& summary) {
  std::vector<std::string> all;
  // A neighbour that oneDNN refuses says nothing of the model.
  if (summary.workload) {
    const Index left = std::ssize(summary.workload->problems) - summary.workload->checked();
    return left > 0 ? std::vector{counted(left, "problem") + " not checked"} : all;
  }
  if (summary.tally.skipped > 0) all.push_back(counted(summary.tally.skipped, "step") + " skipped");
  if (summary.tally.unchecked > 0) all.push_back(counted(summary.tally.unchecked, "step") + " unchecked");
  for (const Finding& finding : summary.findings) {
    if (finding.is_known()) all.push_back("it met the known bug " + finding.known_as);
    if (!finding.is_known() && finding.in_baseline)
      all.push_back("it met " + finding.signature + ", of the baseline");
  }
  return all;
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
    if (!options.isa && setup.isa != saved->cap()) {
      fmt::print(
          stderr,
          "note: this CPU lacks {}, or this oneDNN does, so the finding runs on the best that they have\n",
          saved->environment.isa);
    }
  }
  setup.fault = chosen_fault(*setup.subject, options.fault.value_or(setup.fault), "--inject");
  setup.isa = options.isa.value_or(setup.isa);
  if (options.isa) check_isa(Processor::of(setup), *options.isa);
  setup.threads = options.threads.value_or(setup.threads);
  if (setup.threads < 1 || setup.threads > most_threads)
    throw BadInput(fmt::format("{} threads are not from 1 to {}", setup.threads, most_threads));
  return setup;
}

Offer Context::offer() const { return chosen_offer(*setup().subject, options.operators, "--ops"); }

Source Context::source(int edited_percent) const {
  if (options.kernel.empty()) return {offer(), 0, edited_percent};
  if (!offer().bare) throw BadInput("--kernel: only the subject onednn can be aimed at a kernel");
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
  if (!names_a_finding(file)) {
    std::string text = read_file(file, max_program_bytes);
    return {checked_program(file.string(), text, limits()), text, {file.string()}, setup()};
  }
  const Finding saved = load_finding(file);
  return {checked_program(file.string() + ": program", saved.program, limits()), saved.original_program,
          saved.origin, setup(&saved)};
}

fs::path Context::only_input() const {
  const std::vector<fs::path> files = inputs_under(options.paths[0]);
  if (files.size() > 1)
    throw BadInput(fmt::format("{}: the folder has {} programs; name one", options.paths[0], files.size()));
  return files[0];
}

int Context::conclude(Summary summary, const std::vector<std::string>& doubts) const {
  baseline.mark(summary);
  fmt::print("{}", options.json ? to_text(summary) : describe(summary, doubts));
  std::fflush(stdout);
  std::vector<std::string> objections;
  if (options.strict) {
    objections = shortfalls_of(summary);
    objections.insert(objections.end(), doubts.begin(), doubts.end());
  }
  for (const std::string& objection : objections)
    fmt::print(prose(), "--strict fails the run: {}\n", objection);
  return summary.fails() || !objections.empty() ? 1 : 0;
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
