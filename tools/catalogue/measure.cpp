// layoutfuzz-catalogue [NAME...]: measures those programs of the known list, or all that this processor can
// show, and prints a line of JSON for each. docs/bugs.md has the method.
#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "audit/neighbours.hpp"
#include "audit/remedies.hpp"
#include "fuzz/entry/entry.hpp"
#include "harness/language/edit.hpp"
#include "harness/subjects/builtin.hpp"
#include "harness/worker/processor.hpp"
#include "tools/catalogue/realistic.hpp"

namespace layoutfuzz::catalogue {
namespace {

// Realistic programs that are run for a reach, and for each further type. Most draws give none.
// The kernels of products have the most cases.
constexpr int runs_for_a_reach = 36, runs_for_a_product = 120, runs_for_a_type = 12, draws_for_a_run = 20;

// Of failures that turn out to be other bugs.
constexpr int most_strays = 3;

constexpr int usual_threads = 4;

using Conditions = std::pair<std::string, int>;  // the cap and the threads

// A program that fails by the bug.
struct Witness {
  Program program;
  Conditions conditions;
  Failure failure;
};

// One release on one processor.
class Bench {
 public:
  Bench(Setup setup, const std::vector<KnownBug>& bugs) : setup_(std::move(setup)), known_(bugs, setup_) {}

  std::optional<Measured> measure(const KnownBug& bug) {
    if (!can_show_here(bug, setup_)) return std::nullopt;
    const Conditions own{isa_or_best(setup_, bug.isa), bug.threads};
    const std::optional<Failure> failure = failure_of(bug.program, own);
    if (!failure) return std::nullopt;
    const Witness smallest{Failing(bug.program, *failure).program, own, *failure};
    // Another entry's lines may fit this bug too, and come first.
    causes_ = {bug.cause, cause_of(smallest).value_or(bug.cause)};
    random_ = Random(hash_of(bug.name));

    Measured measured{session(own).worker().environment().onednn,
                      {Reach::corner, false, harm_of(failure->kind)}};
    for (const std::string& type : types_of(smallest.program)) measured.types[type] = Reach::corner;
    std::optional<Witness> kept;
    if (failure->undocumented.empty() && smallest.program.steps.back().op->computes())
      kept = find_reach(smallest, measured);
    if (kept) {
      measured.severity.harm = std::min(measured.severity.harm, harm_of(kept->failure.kind));
      measured.program = print(kept->program);
      const auto& [isa, threads] = kept->conditions;
      measured.needs = fmt::format("{}--threads {}", isa.empty() ? "" : "--isa " + isa + " ", threads);
    }
    find_processors(kept.value_or(smallest), smallest, measured);
    find_ways_around(kept.value_or(smallest), measured);
    sessions_.clear();
    return measured;
  }

 private:
  Setup setup_under(const Conditions& conditions) const {
    Setup setup = setup_;
    std::tie(setup.isa, setup.threads) = conditions;
    return setup;
  }

  Session& session(const Conditions& conditions) {
    return sessions_.try_emplace(conditions, setup_under(conditions), store_, known_, TriageOptions{1.5})
        .first->second;
  }

  std::optional<Failure> failure_of(const Program& program, const Conditions& conditions) {
    return session(conditions).worker().run_both_ends(program, State::forgotten).first.failure;
  }

  std::optional<std::string> cause_of(const Witness& witness) {
    Session& own = session(witness.conditions);
    const std::optional<Confirmed> reduced = own.reduce(witness.program);
    const KnownBug* bug = reduced && reduced->reproduced > 0
                              ? known_.explain(finding_of(own.failure_context("", {}), *reduced))
                              : nullptr;
    return bug != nullptr ? std::optional(bug->cause) : std::nullopt;
  }

  static std::vector<std::string> types_of(const Program& program) {
    const Step& step = program.steps.back();
    const Checker checker = checker_after(program, program.steps.size());
    std::vector<std::string> types;
    for (std::size_t i = 0; i < (step.op->traits.is_product ? 2 : 1); ++i)
      types.emplace_back(name_of(checker.find(step.inputs[i])->dtype));
    return types;
  }

  std::optional<Witness> search(const Program& small, const Conditions& own, Reach reach, int runs) {
    const std::string avx2 = isa_or_best(setup_, "avx2");
    const std::array all{Conditions{"", std::max(own.second, usual_threads)}, own,
                         Conditions{avx2, own.second}, own};
    for (int draws = runs * draws_for_a_run, strays = 0; draws > 0 && runs > 0 && strays < most_strays;
         --draws) {
      const std::optional<Program> program =
          realistic(reach == Reach::plain ? in_usual_layouts(small, random_) : small, random_);
      if (!program) continue;
      const Conditions& conditions = all[--runs % all.size()];
      const std::optional<Failure> failure = failure_of(*program, conditions);
      if (!failure || !failure->undocumented.empty() || failure->step + 1 != std::ssize(program->steps))
        continue;
      Witness witness{*program, conditions, *failure};
      if (causes_.contains(cause_of(witness).value_or(""))) return witness;
      ++strays;
    }
    return std::nullopt;
  }

  std::optional<Witness> find_reach(const Witness& smallest, Measured& measured) {
    std::optional<Witness> kept;
    const auto try_program = [&](const Program& small, int runs, Reach most) {
      for (const Reach reach : {Reach::plain, Reach::views}) {
        std::optional<Witness> found =
            reach <= most ? search(small, smallest.conditions, reach, runs) : std::nullopt;
        if (!found) continue;
        for (const std::string& type : types_of(found->program)) {
          Reach& known = measured.types.try_emplace(type, reach).first->second;
          known = std::min(known, reach);
        }
        if (reach < measured.severity.reach)
          std::tie(measured.severity.reach, kept) = std::pair(reach, found);
        return;
      }
    };
    try_program(smallest.program,
                smallest.program.steps.back().op->traits.is_product ? runs_for_a_product : runs_for_a_reach,
                Reach::views);
    if (!kept) return kept;
    for (const DType type : {DType::f32, DType::bf16, DType::f16, DType::s8, DType::u8}) {
      if (types_of(smallest.program)[0] == name_of(type)) continue;
      const Program other = retyped(smallest.program, type);
      if (repaired(other, {})) try_program(other, runs_for_a_type, measured.severity.reach);
    }
    return kept;
  }

  void find_processors(const Witness& kept, const Witness& smallest, Measured& measured) {
    const Processor& processor = Processor::of(setup_);
    if (processor.architecture() != "x64") return;
    measured.severity.is_dated = true;
    for (const std::string& cap : processor.caps()) {
      if (cap.starts_with("avx2_")) continue;
      // Without a cap, oneDNN may also take kernels that the best one rules out.
      const std::string isa = cap == processor.best() ? "" : cap;
      const auto shows = [&](const Witness& witness) {
        const std::optional<Failure> failure = failure_of(witness.program, {isa, witness.conditions.second});
        return failure &&
               (failure->kernel == witness.failure.kernel ||
                causes_.contains(cause_of({witness.program, {isa, witness.conditions.second}}).value_or("")));
      };
      if (!shows(smallest) && !shows(kept)) continue;
      measured.processors.push_back(cap);
      measured.severity.is_dated = measured.severity.is_dated && processor.is_below(cap, "avx2");
    }
  }

  void find_ways_around(const Witness& witness, Measured& measured) {
    const std::string isa = session(witness.conditions).worker().environment().isa;
    for (const Trial& trial :
         audit::try_remedies({witness.program, witness.failure}, setup_under(witness.conditions),
                             {.isa = isa,
                             .other_sizes = audit::other_sizes({}, witness.program, {}),
                             .corrupts_memory = measured.severity.harm == Harm::memory})) {
      if (trial.result.passes()) measured.ways_around.push_back(trial.change);
    }
    Program next = witness.program;
    Step& step = next.steps.back();
    if (step.op->key("implementation") == nullptr) return;
    for (const char* place : {"second", "third", "fourth"}) {
      step.set_word("implementation", place);
      const Outcome outcome =
          session(witness.conditions).worker().run_both_ends(next, State::forgotten).first;
      if (!result_of(next, outcome).passes()) continue;
      measured.ways_around.push_back(fmt::format("next_impl() up to {}", outcome.records.back().kernel));
      return;
    }
  }

  Setup setup_;
  KnownBugs known_;
  FindingStore store_{{}};
  std::map<Conditions, Session> sessions_;
  std::set<std::string> causes_;  // that count as the bug which is being measured
  Random random_{0};
};

int measure_all(const std::vector<SubjectType>& subjects, const std::vector<std::string>& names) {
  const std::vector<KnownBug> bugs = load_known("builtin");
  const Choices linked{subjects, bare_subject};
  const std::string own_release = Worker::platform_of(linked.setup()).onednn;
  std::map<std::pair<std::string, std::string>, Bench> benches;
  for (const KnownBug& bug : bugs) {
    const bool is_x64 = std::ranges::count(bug.architectures, "x64") > 0;
    // Emulation is slow, so those are measured only by name.
    if (bug.subject != "onednn" || (names.empty() ? !is_x64 : std::ranges::count(names, bug.name) == 0))
      continue;
    const std::string& release = bug.releases.back();
    const std::string cpu = is_x64 ? "" : std::string((bug.cpus.empty() ? cpus[1] : *bug.cpus[0]).name);
    Choices choices = linked;
    if (!is_x64) {
      choices.target.cpu = cpu;
    } else if (release != own_release) {
      choices.target.library = release.starts_with("2.") ? "system" : release;
    }
    const std::optional<Measured> measured =
        benches.try_emplace({release, cpu}, choices.setup(), bugs).first->second.measure(bug);
    if (measured && measured->release == release) {
      fmt::print("{}\n", Json{{bug.name, *measured}}.dump());
      std::fflush(stdout);
    } else {
      fmt::print(stderr, "{}: not measured, since it does not fail here on {}\n", bug.name, release);
    }
  }
  return 0;
}

}  // namespace
}  // namespace layoutfuzz::catalogue

int main(int argc, char** argv) {
  return layoutfuzz::run_main(argc, argv, layoutfuzz::builtin_subjects(), [&](const auto& subjects) {
    return layoutfuzz::catalogue::measure_all(subjects, {argv + 1, argv + argc});
  });
}
