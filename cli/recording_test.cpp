// `audit -- COMMAND` on the scripts of corpus/commands, in the interpreter that `scripts/test --torch` names.
#include <gmock/gmock.h>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/support/process.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

class Recording : public testing::Test {
 protected:
  void SetUp() override {
    const char* interpreter = std::getenv("LAYOUTFUZZ_TEST_TORCH");  // NOLINT(concurrency-mt-unsafe)
    if (interpreter == nullptr) GTEST_SKIP() << "it needs scripts/test --torch";
    python_ = interpreter;
  }

  static std::string script(const std::string& name) { return test::source_path("corpus/commands/" + name); }

  // On the core, the log needs no other oneDNN, and meets no bug of the linked one.
  Finished audit(const std::vector<std::string>& arguments, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(),
                 {test::layoutfuzz_program(), "audit", "--subject", "core", "--out", scratch_ / "out"});
    flags.insert(flags.end(), {"--", python_});
    flags.insert(flags.end(), arguments.begin(), arguments.end());
    return run_process(flags);
  }

  Json workload() const { return parse_json(read_file(scratch_ / "out/summary.json", 1 << 26))["workload"]; }

  // The script of the first problem that has one must show its bug without us.
  void expect_failing_script() const {
    const Json all = workload()["as_logged"];
    const auto found =
        std::find_if(all.begin(), all.end(), [](const Json& one) { return one.contains("script"); });
    ASSERT_NE(found, all.end());
    const Finished run = run_process({python_, "-c", found->at("script")});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.out, HasSubstr("and should be")) << run.err;
  }

  std::string python_;
  test::Scratch scratch_;
};

TEST_F(Recording, ChecksEveryOperatorOfTheTableWithoutAFalseAlarm) {
  const Finished run = audit({script("operators.py")});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_GT(workload()["calls"]["all"], 900);
  EXPECT_EQ(workload()["calls"]["all"], workload()["calls"]["checked"]);
}

TEST_F(Recording, LeavesTheProgramAsItIsAndSeesItsThreadsAndChildren) {
  const Finished run = audit({script("undisturbed.py")});
  EXPECT_EQ(run.out, run_process({python_, script("undisturbed.py")}).out);
  EXPECT_EQ(run.status, 4) << run.err;
  EXPECT_THAT(run.err, HasSubstr("Not checked, heaviest first: aten.mm ("));
  const std::string problems = workload()["as_logged"].dump();
  for (const char* op : {"aten._transform_bias_rescale_qkv", "aten.flip", "aten.cumsum", "aten.tril"})
    EXPECT_THAT(problems, HasSubstr(op));
}

TEST_F(Recording, NamesTheLineTheCulpritAndAWayAround) {
  const Finished run = audit({script("strided-bias.py")}, {"--reduce-time", "4"});
  EXPECT_EQ(run.status, 1);
  for (const char* part : {"strided-bias.py:4, run 1 time", "the bug is in PyTorch's kernel",
                           "a way around, tested: call .contiguous() on the bias"})
    EXPECT_THAT(run.err, HasSubstr(part));
  expect_failing_script();
}

TEST_F(Recording, ComparesCompiledRegionsWithEagerMode) {
  const Finished run = audit({script("regions.py")});
  EXPECT_EQ(run.out, run_process({python_, script("regions.py")}).out);
  EXPECT_EQ(run.status, 1);
  std::map<Index, std::string> found, expected;
  const Json all = workload()["as_logged"];
  for (const Json& problem : all) {
    if (problem.value("op", "") == "torch.compile") found[problem["line"]] = problem["result"];
  }
  const std::string text = read_file(script("regions.py"), 1 << 20);
  for (Index number = 1; const std::string_view line : lines_of(text)) {
    if (line.starts_with("compiled(")) expected[number] = line.substr(line.rfind(' ') + 1);
    ++number;
  }
  EXPECT_EQ(found, expected) << run.err;

  // A region that is wrong as before fails no audit.
  EXPECT_EQ(audit({script("regions.py")}, {"--baseline", scratch_ / "out"}).status, 0);
}

TEST_F(Recording, ReducesARegionThatIsWrongOnlyWhenItsArgumentsOverlap) {
  const Finished run = audit({script("plan-reused-on-overlap.py")}, {"--reduce-time", "2"});
  EXPECT_EQ(run.status, 1);
  for (const char* part : {"plan-reused-on-overlap.py:9, run 1 time", "PyTorch's compiler, in AOTAutograd"})
    EXPECT_THAT(run.err, HasSubstr(part));
  expect_failing_script();
}

TEST_F(Recording, KeepsNoDataAndHasNeighboursAndASuite) {
  const std::string code = "import torch; torch.tensor([[31337.5, 2]]).t().softmax(0)";
  EXPECT_EQ(audit({"-c", code}, {"--time", "1"}).status, 0);
  EXPECT_GT(workload()["neighbours"]["checked"], 0);
  EXPECT_THAT(workload().dump(), Not(HasSubstr("31337")));

  const std::string program = test::layoutfuzz_program(), suite = scratch_ / "suite";
  EXPECT_EQ(run_process({program, "import", "--out", suite, "--python", python_, "--", "python", "-c", code})
                .status,
            0);
  const Finished again =
      run_process({program, "audit", suite, "--python", python_, "--out", scratch_ / "again"});
  EXPECT_EQ(again.status, 0) << again.err;
  EXPECT_THAT(again.out, HasSubstr("on torch-"));
}

TEST_F(Recording, TellsWhichLineAnUpgradeBreaks) {
  // The newer interpreter is the same one, with a compiler that is wrong.
  write_file(scratch_ / "python-new", "#!/bin/sh\nOFF=1 exec '" + python_ + "' \"$@\"\n");
  fs::permissions(scratch_ / "python-new", fs::perms::owner_all);
  const Finished run = run_process(
      {test::layoutfuzz_program(), "compare", python_, scratch_ / "python-new", "--out", scratch_ / "out",
       "--", "python", "-c",
       "import os, torch\n"
       "backend = lambda graph, examples: lambda x: [graph(x)[0] + int(os.environ.get('OFF', 0))]\n"
       "torch.compile(lambda x: x * 2, backend=backend)(torch.ones(3))"});
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(run.out, HasSubstr("passes -> value:\n  <string>:3"));
  EXPECT_THAT(run.out, HasSubstr("the upgrade breaks 1 and fixes 0"));
}

}  // namespace
}  // namespace layoutfuzz::cli
