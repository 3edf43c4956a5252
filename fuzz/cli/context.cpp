#include <algorithm>
#include <future>
#include <random>

#include <fmt/format.h>

#include <layoutfuzz/fuzz/cli/context.hpp>
#include <layoutfuzz/fuzz/generate.hpp>
#include <layoutfuzz/reports/json.hpp>
#include <layoutfuzz/reports/terminal.hpp>

namespace layoutfuzz::cli {
namespace {

template <class Named>
const Named& find_named(const std::vector<Named>& all, const std::string& name, const char* flag,
                        const char* topic) {
  const auto found = std::find_if(all.begin(), all.end(), [&](const Named& one) { return one.name == name; });
  if (found == all.end())
    throw BadInput(fmt::format("{}: '{}' is unknown; `{} list {}` shows what there is", flag, name,
                               program_name(), topic));
  return *found;
}

}  // namespace

Setup Context::setup(const Finding* saved) const {
  Setup setup{.timeout = options.timeout};
  setup.subject =
      &find_named(subjects, options.subject.value_or(saved != nullptr ? saved->subject : subjects[0].name),
                  "--subject", "subjects");
  if (saved != nullptr) {
    if (setup.subject->name == saved->subject) setup.fault = saved->fault;
    setup.threads = saved->environment.threads;
    if (cpu_has(saved->environment.isa)) {
      setup.isa = saved->environment.isa;
    } else if (!options.isa && !saved->environment.isa.empty()) {
      fmt::print(stderr, "note: this CPU lacks {}, so the finding runs on the best that it has\n",
                 saved->environment.isa);
    }
  }
  setup.fault = options.fault.value_or(setup.fault);
  if (setup.fault == "none") setup.fault.clear();
  if (!setup.fault.empty() && setup.subject->faults.empty())
    throw BadInput("--inject: subject " + setup.subject->name + " has no faults");
  if (!setup.fault.empty()) find_named(setup.subject->faults, setup.fault, "--inject", "faults");
  setup.isa = options.isa.value_or(setup.isa);
  if (!setup.isa.empty() && !cpu_has(setup.isa)) throw BadInput("--isa: this CPU lacks " + setup.isa);
  setup.threads = options.threads.value_or(setup.threads);
  if (setup.threads < 1 || setup.threads > most_threads)
    throw BadInput(fmt::format("{} threads are not from 1 to {}", setup.threads, most_threads));
  return setup;
}

Offer Context::offer() const {
  const SubjectType& subject = *setup().subject;
  Offer narrowed = subject.offer;
  if (!options.operators.empty()) narrowed.operators.clear();
  for (const std::string& name : options.operators) {
    const std::size_t before = narrowed.operators.size();
    for (const Operator& op : operators()) {
      if (offers({{name}}, op) && op.computes() && offers(subject.offer, op))
        narrowed.operators.push_back(op.name);
    }
    if (narrowed.operators.size() == before) {
      throw BadInput(fmt::format("--ops: subject {} has no operator '{}'; `{} list ops` shows what there is",
                                 subject.name, name, program_name()));
    }
  }
  return narrowed;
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
  if (file.extension() != ".json") {
    std::string text = read_file(file, max_program_bytes);
    return {checked_program(file.string(), text, limits()), text, {file.string()}, setup()};
  }
  const Finding saved = load_finding(file);
  return {checked_program(file.string() + ": program", saved.program, limits()), saved.original_program,
          saved.origin, setup(&saved)};
}

Case Context::load_one() const {
  const std::vector<fs::path> files = inputs_under(options.paths[0]);
  if (files.size() > 1)
    throw BadInput(fmt::format("{}: the folder has {} programs; name one", options.paths[0], files.size()));
  return load(files[0]);
}

Ledger Context::ledger() const {
  return Ledger(out(), [stream = options.json ? stderr : stdout](const Finding& finding) {
    if (finding.is_known()) return;
    fmt::print(stream, "{}\n", describe(finding));
    std::fflush(stream);
  });
}

int Context::conclude(const Summary& summary, bool save) const {
  if (save) write_file(out() / "summary.json", to_text(summary));
  fmt::print("{}", options.json ? to_text(summary) : describe(summary));
  if (save && !options.json) fmt::print("report: {}\n", (out() / "summary.json").string());
  return summary.has_new_finding() ? 1 : 0;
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
