#include <algorithm>
#include <chrono>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/context.hpp"
#include "fuzz/generate/generate.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::cli {
namespace {

// When something first happened in a run.
struct Moment {
  Index programs = 0;
  double seconds = 0;
};

struct Run {
  std::optional<Moment> triggered;
  std::optional<Moment> detected;
  std::string kind;
};

// A failure counts only if the same program passes without the fault.
Run hunt(const Setup& setup, const Offer& offer, std::uint64_t seed, Index programs) {
  Worker worker(setup);
  Setup sound = setup;
  sound.fault.clear();
  Run run;
  const auto start = std::chrono::steady_clock::now();
  for (Index index = 0; index < programs && !run.detected; ++index) {
    const Program program = layoutfuzz::generate(offer, seed, index);
    const Outcome outcome = worker.run(program, guard_for(index));
    const Moment now{index + 1,
                     std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
    if (outcome.triggered && !run.triggered) run.triggered = now;
    if (!outcome.failure || Worker(sound).run(program, guard_for(index)).failure) continue;
    run.detected = now;
    run.kind = name_of(outcome.failure->kind);
  }
  return run;
}

Json moment_to_json(const std::optional<Moment>& moment) {
  return moment ? Json{{"programs", moment->programs}, {"seconds", moment->seconds}} : Json();
}

// The median and the worst. A miss is later than any moment.
std::string spread(const std::vector<Run>& runs, std::optional<Moment> Run::*event) {
  std::vector<std::optional<Moment>> moments;
  moments.reserve(runs.size());
  for (const Run& run : runs) moments.push_back(run.*event);
  std::sort(moments.begin(), moments.end(),
            [](const auto& a, const auto& b) { return a && (!b || a->programs < b->programs); });
  const auto text = [](const std::optional<Moment>& moment) {
    return moment ? fmt::format("{} ({:.2f} s)", moment->programs, moment->seconds) : "miss";
  };
  return fmt::format("{:>16} {:>16}", text(moments[moments.size() / 2]), text(moments.back()));
}

}  // namespace

int score(Context& context) {
  const Options& options = context.options;
  const Setup base = context.setup();
  const Offer offer = context.offer();
  const std::uint64_t seed = context.seed();
  std::vector<std::string> faults = options.paths;
  if (!base.fault.empty()) faults.push_back(base.fault);
  if (faults.empty()) {
    for (const InjectableFault& fault : base.subject->faults) faults.push_back(fault.name);
  }
  if (faults.empty()) throw BadInput("subject " + base.subject->name + " has no faults");
  std::vector<Setup> setups;
  for (const std::string& fault : faults) {
    Context injected = context;
    injected.options.fault = fault;
    setups.push_back(injected.setup());
  }

  if (!options.json) {
    fmt::print("programs until a fault is triggered and detected, on seeds {} to {}\n", seed,
               seed + options.seeds - 1);
    fmt::print("{:<28} {:>16} {:>16} {:>16} {:>16} {:>6}  {}\n", "fault", "triggered median", "worst",
               "detected median", "worst", "misses", "first seen as");
  }
  Json table = Json::array();
  bool missed = false;
  for (const Setup& setup : setups) {
    std::vector<Run> runs(options.seeds);
    std::atomic<bool> stop = false;
    std::atomic<int> next = 0;
    run_jobs(options.jobs, stop, [&](int /*job*/) {
      for (int i = next++; i < options.seeds && !stop; i = next++)
        runs[i] = hunt(setup, offer, seed + i, options.programs.value_or(100'000));
    });
    const auto misses = std::count_if(runs.begin(), runs.end(), [](const Run& run) { return !run.detected; });
    missed = missed || misses > 0;
    Json row{{"fault", setup.fault}, {"misses", misses}, {"runs", Json::array()}};
    std::set<std::string> kinds;
    for (const Run& run : runs) {
      row["runs"].push_back({{"seed", seed + row["runs"].size()},
                             {"triggered", moment_to_json(run.triggered)},
                             {"detected", moment_to_json(run.detected)},
                             {"kind", run.kind}});
      if (run.detected) kinds.insert(run.kind);
    }
    table.push_back(std::move(row));
    if (options.json) continue;
    fmt::print("{:<28} {} {} {:>6}  {}\n", setup.fault, spread(runs, &Run::triggered),
               spread(runs, &Run::detected), misses, fmt::join(kinds, ", "));
    std::fflush(stdout);
  }
  if (options.json) fmt::print("{}\n", Json{{"schema", report_schema}, {"faults", table}}.dump(2));
  return missed ? 1 : 0;
}

}  // namespace layoutfuzz::cli
