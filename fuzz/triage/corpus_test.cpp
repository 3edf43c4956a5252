// Each program of the corpus fails where it says that it does, and nowhere else.
#include "fuzz/testing/setups.hpp"
#include "fuzz/triage/session.hpp"

namespace layoutfuzz::test {
namespace {

class FoundingFault : public testing::TestWithParam<std::string> {};

TEST_P(FoundingFault, BreaksItsProgramWhichReducesToAFewSteps) {
  const Program program = load_program(source_path("corpus/integration/" + GetParam() + ".lf"));
  Worker sound(core_with());
  EXPECT_EQ(verdict(sound, program), "passes");
  Ledger ledger({});
  KnownBugs none({}, core_with());
  const std::optional<Confirmed> confirmed = Session(core_with(GetParam()), ledger, none).reduce(program);
  ASSERT_TRUE(confirmed);
  const Program& reduced = confirmed->failing.program;
  EXPECT_EQ(confirmed->reproduced, confirmed->attempts);
  EXPECT_LE(reduced.steps.size(), 8) << print(reduced);
  EXPECT_EQ(verdict(sound, reduced), "passes") << print(reduced);
}

INSTANTIATE_TEST_SUITE_P(Corpus, FoundingFault, testing::ValuesIn(founding_faults), test_name);

std::vector<std::string> known_names() {
  std::vector<std::string> names;
  for (const auto& [name, text] : builtin_known_texts()) names.push_back(name);
  return names;
}

class KnownProgram : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const fs::path file = source_path("corpus/known/" + GetParam() + ".lf");
    bug_ = parse_known(file, read_file(file, max_program_bytes));
    if (!bug_.isa.empty() && !cpu_has(bug_.isa)) GTEST_SKIP() << "this CPU lacks " << bug_.isa;
  }

  Worker worker_for(const SubjectType& subject) const {
    return Worker(
        {.subject = &subject, .isa = bug_.isa, .threads = bug_.threads, .executable = layoutfuzz_program()});
  }

  KnownBug bug_;
};

TEST_P(KnownProgram, FailsOnBarePrimitivesOnExactlyItsReleases) {
  if (!bug_.subject.empty()) GTEST_SKIP() << "a bug of " << bug_.subject;
  const SubjectType bare{"onednn"};
  Worker worker = worker_for(bare);
  const std::string& release = worker.environment().onednn;
  if (release != "2.6.3" && release != "3.12.1" && release != "3.13.4")
    GTEST_SKIP() << "the headers do not speak of oneDNN " << release;
  const bool listed = std::count(bug_.releases.begin(), bug_.releases.end(), release) > 0;
  const std::string result = verdict(worker, bug_.program);
  EXPECT_EQ(result != "passes", listed) << "oneDNN " << release << ": " << result;
}

TEST_P(KnownProgram, PassesOnTheCore) {
  Worker worker = worker_for(*core_with().subject);
  EXPECT_EQ(verdict(worker, bug_.program), "passes");
}

INSTANTIATE_TEST_SUITE_P(Corpus, KnownProgram, testing::ValuesIn(known_names()), test_name);

TEST(TorchPrograms, PassOnTheCore) {
  Worker worker(core_with());
  const std::vector<fs::path> files = inputs_under(source_path("corpus/torch"));
  EXPECT_FALSE(files.empty());
  for (const fs::path& file : files) EXPECT_EQ(verdict(worker, load_program(file)), "passes") << file;
}

}  // namespace
}  // namespace layoutfuzz::test
