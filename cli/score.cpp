#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "fuzz/search/hunt.hpp"
#include "harness/support/jobs.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::cli {
namespace {

using Moment = Hunt::Moment;

Json moment_to_json(const std::optional<Moment>& moment) {
  return moment ? Json{{"programs", moment->programs}, {"seconds", moment->seconds}} : Json();
}

// The median and the worst. A miss is later than any moment.
std::string spread(const std::vector<Hunt>& runs, std::optional<Moment> Hunt::*event) {
  std::vector<std::optional<Moment>> moments;
  moments.reserve(runs.size());
  for (const Hunt& run : runs) moments.push_back(run.*event);
  std::sort(moments.begin(), moments.end(),
            [](const auto& a, const auto& b) { return a && (!b || a->programs < b->programs); });
  const auto text = [](const std::optional<Moment>& moment) {
    return moment ? fmt::format("{} ({:.2f} s)", moment->programs, moment->seconds) : "miss";
  };
  return fmt::format("{:>16} {:>16}", text(moments[moments.size() / 2]), text(moments.back()));
}

struct ScoreCommand {
  Choices choices;
  GeneratorFlags generator;
  std::vector<std::string> faults;
  int seeds = 5;
  Index programs = 100'000;
  bool json = false;

  void add_flags(CLI::App& command) {
    command.add_option("faults", faults, "Only these");
    command.add_option("--seeds", seeds, "How many, from --seed on")
        ->check(CLI::Range(1, 10'000))
        ->capture_default_str();
    generator.add_to(command);
    add_programs_flag(command, programs, "After how many a fault counts as missed");
    add_setup_flags(command, choices);
    add_jobs_flag(command, choices);
    add_json_flag(command, json);
  }

  int run() {
    const Setup base = choices.setup();
    const Offer offer = generator.offer(choices);
    const std::uint64_t seed = generator.fixed_seed();
    if (!base.fault.empty()) faults.push_back(base.fault);
    if (faults.empty()) {
      for (const InjectableFault& fault : base.subject->faults) faults.push_back(fault.name);
    }
    if (faults.empty()) throw BadInput("subject " + base.subject->name + " has no faults");
    std::vector<Setup> setups;
    for (const std::string& fault : faults) {
      choices.fault = fault;
      setups.push_back(choices.setup());
    }

    if (!json) {
      fmt::print("programs until a fault is triggered and detected, on seeds {} to {}\n", seed,
                 seed + seeds - 1);
      fmt::print("{:<28} {:>16} {:>16} {:>16} {:>16} {:>6}  {}\n", "fault", "triggered median", "worst",
                 "detected median", "worst", "misses", "first seen as");
    }
    Json table = Json::array();
    bool missed = false;
    for (const Setup& setup : setups) {
      std::vector<Hunt> runs(seeds);
      std::atomic<bool> stop = false;
      std::atomic<int> next = 0;
      run_jobs(choices.jobs, stop, [&](int /*job*/) {
        for (int i = next++; i < seeds && !stop; i = next++) runs[i] = hunt(setup, offer, seed + i, programs);
      });
      const auto misses =
          std::count_if(runs.begin(), runs.end(), [](const Hunt& run) { return !run.detected; });
      missed = missed || misses > 0;
      Json row{{"fault", setup.fault}, {"misses", misses}, {"runs", Json::array()}};
      std::set<std::string> kinds;
      for (const Hunt& run : runs) {
        row["runs"].push_back({{"seed", seed + row["runs"].size()},
                               {"triggered", moment_to_json(run.triggered)},
                               {"detected", moment_to_json(run.detected)},
                               {"kind", run.kind}});
        if (run.detected) kinds.insert(run.kind);
      }
      table.push_back(std::move(row));
      if (json) continue;
      fmt::print("{:<28} {} {} {:>6}  {}\n", setup.fault, spread(runs, &Hunt::triggered),
                 spread(runs, &Hunt::detected), misses, fmt::join(kinds, ", "));
      std::fflush(stdout);
    }
    if (json) fmt::print("{}", dumped({{"schema", report_schema}, {"faults", table}}));
    return missed ? 1 : 0;
  }
};

}  // namespace

void add_score(Commands& commands) {
  commands.add<ScoreCommand>("score", "Measure how soon each injected fault is triggered and detected");
}

}  // namespace layoutfuzz::cli
