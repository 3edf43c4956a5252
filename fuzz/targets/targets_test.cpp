// The libFuzzer target over programs, as a process of its own.
#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

using Words = std::vector<std::string>;

const char* const flips = "x = array shape=4\ny = flip x\n";

class Target : public testing::Test {
 protected:
  // In the scratch folder. Naming the frames of a stack would take longer than the rest.
  Finished fuzz(const std::string& target, const Words& variables, const Words& arguments) const {
    Words words{"env",
                "-C",
                scratch_.path(),
                "LAYOUTFUZZ_OUT=out",
                "ASAN_OPTIONS=symbolize=0",
                "UBSAN_OPTIONS=symbolize=0"};
    words.insert(words.end(), variables.begin(), variables.end());
    words.insert(words.end(), {built_program("layoutfuzz-fuzz-" + target), "-seed=1", "-entropic=0"});
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run_process(words);
  }

  Finished on_flips(const std::string& fault, Words variables) const {
    write_file(scratch_ / "input", flips + std::string("read y\n"));
    variables.push_back("LAYOUTFUZZ_INJECT=" + fault);
    if (fault == "hang") variables.emplace_back("LAYOUTFUZZ_TIMEOUT=0.3");
    return fuzz("misbehaving", variables, {"input"});
  }

  std::vector<fs::path> files_in(const std::string& folder) const {
    return {fs::directory_iterator(scratch_ / folder), {}};
  }

  Scratch scratch_;
};

class TargetWithFault : public Target, public testing::WithParamInterface<std::string> {};

TEST_P(TargetWithFault, FindsItFromAnEmptyCorpus) {
  ASSERT_NE(fuzz("programs", {"LAYOUTFUZZ_INJECT=" + GetParam()}, {"-runs=100000"}).status, 0);
  const Finding finding = findings_in(scratch_ / "out").at(0);
  Worker faulty(core_with(finding.fault)), sound(core_with());
  EXPECT_NE(verdict(faulty, parse(finding.program)), "passes") << finding.program;
  EXPECT_EQ(verdict(sound, parse(finding.program)), "passes") << finding.program;
}

INSTANTIATE_TEST_SUITE_P(Founding, TargetWithFault, testing::ValuesIn(founding_faults), test_name);

const std::vector<std::pair<std::string, std::string>> faults_and_kinds{{"throw", "error"},
                                                                        {"crash", "crash"},
                                                                        {"abort", "crash"},
                                                                        {"overrun", "out-of-bounds"},
                                                                        {"hang", "hang"}};

TEST_F(Target, SavesAFindingHoweverItDies) {
  for (const auto& [fault, kind] : faults_and_kinds) {
    SCOPED_TRACE(fault);
    EXPECT_NE(on_flips(fault, {"LAYOUTFUZZ_OUT=" + fault}).status, 0);
    const Finding finding = findings_in(scratch_ / fault).at(0);
    EXPECT_EQ(name_of(finding.failure.kind), kind);
    EXPECT_EQ(finding.subject, "flawed");
    EXPECT_EQ(finding.fault, fault);
    EXPECT_EQ(finding.failure.kernel, "flawed");
    EXPECT_EQ(finding.program, flips);
  }
}

TEST_F(Target, SavesAFindingThatReplays) {
  write_file(scratch_ / "input", read_file(source_path("corpus/integration/view-as-output.lf"), 1000));
  EXPECT_EQ(fuzz("programs", {"LAYOUTFUZZ_INJECT=view-as-output", "OMP_NUM_THREADS=2"}, {"input"}).status,
            77);
  const Finished replayed =
      run_process({layoutfuzz_program(), "replay", scratch_ / "out", "--out", scratch_ / "again"});
  EXPECT_EQ(replayed.status, 1) << replayed.err;
  EXPECT_EQ(findings_in(scratch_ / "again").at(0).environment.threads, 2);
}

TEST_F(Target, SpoolsAProgramHoweverItDies) {
  for (const auto& [fault, kind] : faults_and_kinds) {
    SCOPED_TRACE(fault);
    EXPECT_NE(on_flips(fault, {"LAYOUTFUZZ_SPOOL=" + fault}).status, 0);
    const std::vector<fs::path> spooled = files_in(fault);
    ASSERT_EQ(spooled.size(), 1);
    EXPECT_EQ(spooled[0].extension(), ".lf");
    EXPECT_EQ(read_file(spooled[0], 1000), flips);
  }
  EXPECT_FALSE(fs::exists(scratch_ / "out"));
}

TEST_F(Target, SpoolsOnlyAFewThatFailAlike) {
  for (int size = 3; size < 20; ++size) {
    const std::string number = std::to_string(size);
    write_file(scratch_ / ("corpus/" + number), "x = array shape=" + number + "\nflip x out=x req=null\n");
  }
  EXPECT_EQ(fuzz("programs", {"LAYOUTFUZZ_INJECT=null-request-writes", "LAYOUTFUZZ_SPOOL=spool"},
                 {"-runs=0", "corpus"})
                .status,
            0);
  EXPECT_EQ(files_in("spool").size(), 3);
}

TEST_F(Target, GoesOnWithASpoolAndKeepsOnlyPassingProgramsOfTheChosenOperators) {
  fs::create_directory(scratch_ / "corpus");
  const Finished finished =
      fuzz("programs",
           {"LAYOUTFUZZ_INJECT=null-request-writes", "LAYOUTFUZZ_SPOOL=spool", "LAYOUTFUZZ_OPS=flip,cumsum"},
           {"-runs=300", "corpus"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_FALSE(files_in("spool").empty());
  EXPECT_GT(files_in("corpus").size(), 10);
  Worker faulty(core_with("null-request-writes"));
  for (const fs::path& file : files_in("corpus")) {
    const Program program = parse(read_file(file, max_program_bytes));
    EXPECT_EQ(verdict(faulty.run(program, Guard::end)), "passes") << print(program);
    for (const Step& step : program.steps) {
      const std::string& name = step.op->name;
      EXPECT_TRUE(!step.op->computes() || name == "flip" || name == "cumsum" || name == "copy") << name;
    }
  }
}

TEST_F(Target, RefusesABadVariableByName) {
  for (const std::string name :
       {"LAYOUTFUZZ_SUBJECT", "LAYOUTFUZZ_INJECT", "LAYOUTFUZZ_OPS", "LAYOUTFUZZ_TIMEOUT"}) {
    const Finished finished = fuzz("programs", {name + "=nothing"}, {"-runs=1"});
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(contains(finished.err, name + ": 'nothing'"));
  }
}

}  // namespace
}  // namespace layoutfuzz::test
