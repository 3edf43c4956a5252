// Each program of the corpus fails where it says that it does, and nowhere else.
#include "harness/subjects/builtin.hpp"
#include "harness/testing/setups.hpp"
#include "harness/worker/library.hpp"
#include "harness/worker/processor.hpp"
#include "triage/session.hpp"

namespace layoutfuzz::test {
namespace {

class FoundingFault : public testing::TestWithParam<std::string> {};

TEST_P(FoundingFault, BreaksItsProgramWhichReducesToAFewSteps) {
  const Program program = load_program(source_path("corpus/integration/" + GetParam() + ".lf"));
  Worker sound(core_with());
  EXPECT_EQ(verdict(sound, program), "passes");
  FindingStore store({});
  KnownBugs none({}, core_with());
  const std::optional<Confirmed> confirmed = Session(core_with(GetParam()), store, none).reduce(program);
  ASSERT_TRUE(confirmed);
  const Program& reduced = confirmed->failing.program;
  EXPECT_EQ(confirmed->reproduced, confirmed->attempts);
  EXPECT_LE(reduced.steps.size(), 8) << print(reduced);
  EXPECT_EQ(verdict(sound, reduced), "passes") << print(reduced);
}

INSTANTIATE_TEST_SUITE_P(Corpus, FoundingFault, testing::ValuesIn(founding_faults), test_name);

std::vector<std::string> planner_faults() {
  std::vector<std::string> names;
  const SubjectType core = builtin_subjects().at(0);
  for (const InjectableFault& fault : core.faults) {
    if (fault.name.starts_with("plan-")) names.push_back(fault.name);
  }
  return names;
}

class PlannerFault : public testing::TestWithParam<std::string> {};

TEST_P(PlannerFault, BreaksItsProgram) {
  const Program program = load_program(source_path("corpus/planner/" + GetParam() + ".lf"));
  Worker sound(core_with()), faulty(core_with(GetParam()));
  EXPECT_EQ(verdict(sound, program), "passes");
  EXPECT_NE(verdict(faulty, program), "passes");
}

INSTANTIATE_TEST_SUITE_P(Corpus, PlannerFault, testing::ValuesIn(planner_faults()), test_name);

TEST(GraphsAndHistories, PassOnTheCoreWithEveryStepChecked) {
  Worker worker(core_with());
  std::vector<fs::path> files = inputs_under(source_path("corpus/graphs"));
  EXPECT_GE(files.size(), 7);
  std::ranges::copy(inputs_under(source_path("corpus/history")), std::back_inserter(files));
  for (const fs::path& file : files) {
    const auto [outcome, guard] = worker.run_both_ends(load_program(file), State::fresh);
    EXPECT_EQ(verdict(outcome), "passes") << file;
    for (const StepRecord& record : outcome.records) {
      EXPECT_EQ(record.skipped, "") << file;
      EXPECT_FALSE(record.unchecked) << file;
    }
  }
}

std::vector<std::string> known_names() {
  std::vector<std::string> names;
  for (const auto& [name, text] : builtin_known_texts()) names.push_back(name);
  return names;
}

const SubjectType& bare(const std::string& name = bare_subject) {
  static const std::vector<SubjectType> all = builtin_subjects();
  return *std::ranges::find(all, name, &SubjectType::name);
}

bool lists(const KnownBug& bug, const std::string& release) {
  return std::count(bug.releases.begin(), bug.releases.end(), release) > 0;
}

std::vector<KnownBug> bugs_of_onednn() {
  std::vector<KnownBug> bugs = load_known("builtin");
  std::erase_if(bugs, [](const KnownBug& bug) { return bug.subject != bare().name; });
  return bugs;
}

class KnownProgram : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const fs::path file = source_path("corpus/known/" + GetParam() + ".lf");
    bug_ = parse_known(file, read_file(file, max_program_bytes));
  }

  // As near to what the program needs as this CPU comes.
  Worker worker_for(const SubjectType& subject) const {
    return Worker({.subject = &subject,
                   .isa = isa_or_best(core_with(), bug_.isa),
                   .threads = bug_.threads,
                   .executable = layoutfuzz_program()});
  }

  KnownBug bug_;
};

TEST_P(KnownProgram, FailsOnBarePrimitivesOnExactlyItsReleases) {
  const std::string subject = bug_.subject.empty() ? bare_subject : bug_.subject;
  if (!is_bare(subject)) GTEST_SKIP() << "a bug of " << subject;
  if (!can_show_here(bug_, core_with())) GTEST_SKIP() << "this CPU lacks what it needs";
  static const std::vector<KnownBug> bugs = bugs_of_onednn();
  Worker worker = worker_for(bare(subject));
  const std::string& release = worker.environment().onednn;
  if (is_vast(bug_) && (is_sanitized || release != bug_.releases.back()))
    GTEST_SKIP() << "only the last release with the bug runs it";
  const auto [outcome, guard] = worker.run_both_ends(bug_.program, State::fresh);
  if (std::any_of(bugs.begin(), bugs.end(), [&](const KnownBug& bug) { return lists(bug, release); })) {
    EXPECT_EQ(outcome.failure.has_value(), lists(bug_, release)) << release << ": " << verdict(outcome);
  } else {
    // No header speaks of this release. The program may pass there, but it does the same each time.
    EXPECT_EQ(verdict(worker, bug_.program) != "passes", outcome.failure.has_value()) << release;
  }
}

TEST_P(KnownProgram, PassesOnTheCore) {
  Worker worker = worker_for(*core_with().subject);
  if (is_vast(bug_)) GTEST_SKIP() << "it takes minutes";
  EXPECT_EQ(verdict(worker, bug_.program), "passes");
}

INSTANTIATE_TEST_SUITE_P(Corpus, KnownProgram, testing::ValuesIn(known_names()), test_name);

TEST(KnownPrograms, EachHasATrigger) {
  for (const KnownBug& bug : load_known("builtin")) EXPECT_FALSE(bug.trigger.empty()) << bug.name;
}

// scripts/test-emulated names an executor for AArch64.
TEST(KnownPrograms, OfArmAloneFailUnderEmulationAndAreRecognised) {
  const char* executor = std::getenv("LAYOUTFUZZ_ARM_EXECUTOR");  // NOLINT(concurrency-mt-unsafe)
  if (executor == nullptr) GTEST_SKIP() << "scripts/test-emulated runs it";
  const std::vector<KnownBug> bugs = bugs_of_onednn();
  std::set<std::string> tried;
  for (const Cpu& cpu : cpus) {
    const layoutfuzz::Setup setup{.subject = &bare(),
                                  .executable = layoutfuzz_program(),
                                  .target = {.cpu = std::string(cpu.name)},
                                  .executor = executor};
    KnownBugs known(bugs, setup);
    Workers workers(setup);
    for (const KnownBug& bug : bugs) {
      if (std::ranges::count(bug.architectures, "x64") > 0 || !can_show_here(bug, setup) ||
          tried.contains(bug.name))
        continue;
      Worker& worker = workers.under("", bug.threads);
      if (!lists(bug, worker.environment().onednn)) GTEST_SKIP() << "Debian's oneDNN is newer than the list";
      const auto [outcome, guard] = worker.run_both_ends(bug.program, State::fresh);
      ASSERT_TRUE(outcome.failure) << bug.name << " on " << cpu.name;
      EXPECT_NE(known.explain({{bug.program, *outcome.failure}, guard, "", bug.threads}, workers), nullptr)
          << bug.name;
      tried.insert(bug.name);
    }
  }
  EXPECT_GT(tried.size(), 20);
}

// On any release. Only a failure that the list does not explain as it is gets reduced, which keeps this
// quick.
TEST(KnownPrograms, AreRecognisedUnderEveryCapAndThreadCountAtWhichTheyFail) {
  if (is_sanitized) GTEST_SKIP() << "its thousands of crashes take minutes under the sanitizers";
  const std::vector<KnownBug> bugs = bugs_of_onednn();
  layoutfuzz::Setup setup{.subject = &bare(), .executable = layoutfuzz_program()};
  KnownBugs known(bugs, setup);
  Workers workers(setup);
  int failures = 0;
  for (const std::string& isa : Processor::of(setup).caps()) {
    // The list is far from whole for AMX and native f16, so a control may fail there by a bug that it lacks.
    const bool is_measured = !Processor::of(setup).is_below("avx512_core_bf16", isa);
    for (const int threads : {1, 2, 3, 4, 9}) {
      setup.isa = isa;
      setup.threads = threads;
      FindingStore store({});
      Session session(setup, store, known);
      for (const KnownBug& bug : bugs) {
        if (is_vast(bug)) continue;
        const auto [outcome, guard] = session.worker().run_both_ends(bug.program, State::kept);
        if (!outcome.failure) continue;
        ++failures;
        const Failing failing(bug.program, *outcome.failure);
        if (!is_measured) {
          EXPECT_TRUE(known.may_explain(failing)) << bug.name << " with --isa " << isa;
          continue;
        }
        if (known.explain({failing, guard, isa, threads}, workers) != nullptr) continue;
        const std::optional<Finding> reduced = session.record(failing, guard, "", {});
        EXPECT_TRUE(!reduced || reduced->is_known()) << bug.name << " with --isa " << isa << " --threads "
                                                     << threads << " is new as " << reduced->signature << "\n"
                                                     << reduced->program;
      }
    }
  }
  RecordProperty("failures", failures);
  const std::string release = Worker(setup).environment().onednn;
  EXPECT_GE(failures, std::count_if(bugs.begin(), bugs.end(), [&](const KnownBug& bug) {
              return lists(bug, release) && can_show_here(bug, setup);
            }));
}

TEST(KnownPrograms, AreRecognisedOnTheGraphApiAlsoWhereACallFusesTheirSteps) {
  const layoutfuzz::Setup setup{.subject = &bare(graph_subject), .executable = layoutfuzz_program()};
  const std::vector<KnownBug> bugs = load_known("builtin");
  KnownBugs known(bugs, setup);
  FindingStore store({});
  Session session(setup, store, known);
  if (session.worker().environment().onednn != "3.13.4") GTEST_SKIP() << "it is written for 3.13.4";
  for (const KnownBug& bug : bugs) {
    if (bug.subject != graph_subject || !lists(bug, "3.13.4") || !can_show_here(bug, setup)) continue;
    layoutfuzz::Setup own = setup;
    own.isa = bug.isa;
    Session(own, store, known).replay(bug.program, "", {});
    EXPECT_TRUE(store.has(graph_subject + " known " + bug.name)) << bug.name;
  }
  session.replay(parse("x = array shape=1x1x2x1x1x1\nc = array shape=1x1x1x1x1x1\n"
                       "graph g a b\nr = relu a\ns = add r b\nreturn s\ny = call g x c"),
                 "", {});
  EXPECT_TRUE(store.has(graph_subject + " known eltwise-rank-6"));
  EXPECT_EQ(store.new_findings(), 0);
}

// Each of these was once filed as new at one size, and as known at another.
TEST(KnownPrograms, AreToldAlikeAtAnySize) {
  const layoutfuzz::Setup setup{.subject = &bare(), .isa = "avx2", .executable = layoutfuzz_program()};
  const std::vector<std::pair<std::string, std::string>> rows{
      {"layer-norm-row-gaps",
       "a = array shape=7x4 values=-inf,1,2,3,5\nb = slice a begin=0 end=7 step=3\nlayer_norm b out=b"},
      {"matmul-zero-point-groups-of-columns",
       "a = array shape=1x1\nb = array shape=1x2 dtype=s8\nc = array shape=scalar dtype=s8\n"
       "d = matmul a b weights_zero_points=c:3:1x2"},
      {"matmul-zero-point-groups-of-columns",
       "a = array shape=4x64\nb = array shape=64x32 dtype=s8\nc = array shape=64x2 dtype=s8\n"
       "d = matmul a b weights_zero_points=c:3:1x16"}};
  const std::vector<KnownBug> bugs = bugs_of_onednn();
  KnownBugs known(bugs, setup);
  for (const auto& [name, text] : rows) {
    FindingStore store({});
    Session session(setup, store, known);
    if (!lists(*std::ranges::find(bugs, name, &KnownBug::name), session.worker().environment().onednn))
      continue;
    ASSERT_TRUE(session.replay(parse(text), text, {}).finding) << text;
    EXPECT_EQ(store.new_findings(), 0) << text;
    EXPECT_TRUE(store.has("onednn known " + name)) << text;
  }
}

TEST(KnownPrograms, AnOverrunOfTheLibrarysOwnScratchpadIsCaughtAtItsStep) {
  if (!is_listed_here("deconv-output-gaps")) GTEST_SKIP() << "its bug is not listed here";
  Worker worker({.subject = &bare(), .executable = layoutfuzz_program()});
  Program program = load_program(source_path("corpus/known/deconv-output-gaps.lf"));
  const std::string guarded = verdict(worker, program);
  ASSERT_EQ(guarded, "out-of-bounds");
  program.steps.back().set_word("scratchpad", "library");
  EXPECT_EQ(verdict(worker, program), guarded);
}

TEST(TrustPrograms, PassOnTheCoreWithNoStepSkipped) {
  layoutfuzz::Setup setup = core_with();
  for (const char* isa : {"", "avx512_core", "sse41"}) {
    setup.isa = isa_or_best(setup, isa);
    Worker worker(setup);
    for (const fs::path& file : inputs_under(source_path("corpus/trust"))) {
      const auto [outcome, guard] = worker.run_both_ends(load_program(file), State::fresh);
      EXPECT_EQ(verdict(outcome), "passes") << file;
      for (const StepRecord& record : outcome.records) EXPECT_EQ(record.skipped, "") << file;
    }
  }
}

TEST(TrustPrograms, OfAnotherOrderOfArithmeticAreNoFindingOnBarePrimitives) {
  for (const char* isa : {"", "sse41"}) {
    Worker worker({.subject = &bare(), .isa = isa, .executable = layoutfuzz_program()});
    for (const std::string name :
         {"scale-overflows-in-one-order", "output-scale-overflows-in-one-order",
          "rms-norm-underflows-before-its-scale", "sum-zero-point-rounds-first", "mx-block-overflows"})
      EXPECT_EQ(verdict(worker, load_program(source_path("corpus/trust/" + name + ".lf"))), "passes") << name;
  }
}

TEST(TorchPrograms, PassOnTheCore) {
  Worker worker(core_with());
  const std::vector<fs::path> files = inputs_under(source_path("corpus/torch"));
  EXPECT_FALSE(files.empty());
  for (const fs::path& file : files) EXPECT_EQ(verdict(worker, load_program(file)), "passes") << file;
}

}  // namespace
}  // namespace layoutfuzz::test
