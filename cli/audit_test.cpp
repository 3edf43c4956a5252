// `audit`, `import` and `compare --workload`. The failures are injected, so no release or processor decides
// them.
#include <gmock/gmock.h>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

using Words = std::vector<std::string>;

const std::string header =
    "onednn_verbose,info,cpu,runtime:OpenMP,nthr:2\nonednn_verbose,info,cpu,isa:Intel SSE4.1\n";

// With the mark "0", its result is a view at an offset.
std::string reorder(const std::string& mark) {
  return "onednn_verbose,exec,cpu,reorder,logged,undef,src_f32::blocked:ba:f0 dst_f32:" + mark +
         ":blocked:ab:f0,,,3x4,0.1\n";
}

const std::string lstm =
    "onednn_verbose,exec,cpu,rnn,ref:any,forward_inference,,,alg:vanilla_lstm,l1t5mb2,0.1\n";

class Audit : public testing::Test {
 protected:
  Finished run(const Words& arguments, const Words& more = {}) const {
    Words words{"env", "-C", scratch_.path(), layoutfuzz_program()};
    for (const Words* part : {&arguments, &more}) words.insert(words.end(), part->begin(), part->end());
    return run_process(words);
  }

  Workload workload_of(const Finished& finished) const {
    write_file(scratch_ / "printed.json", finished.out);
    return load_summary(scratch_ / "printed.json").workload.value();
  }

  void expect_valid(const std::string& file) const {
    const Finished checked = run_process(
        {"/usr/bin/python3", "-m", "jsonschema", "-i", scratch_ / file, source_path("reports/schema.json")});
    if (checked.err.find("No module named") == std::string::npos) {
      EXPECT_EQ(checked.status, 0) << checked.err;
    }
  }

  Scratch scratch_;
  const Words faulty_{"--subject", "core", "--inject", "copy-into-view", "--reduce-time", "1"};
};

TEST_F(Audit, ChecksUnderTheLogsConditionsAndListsWhatItCannot) {
  write_file(scratch_ / "model.log", header + reorder("") + lstm + reorder(""));
  const Finished finished = run_process(
      {"sh", "-c", R"("$0" audit - --json < "$1")", layoutfuzz_program(), scratch_ / "model.log"});
  ASSERT_EQ(finished.status, 4) << finished.err;
  const Workload workload = workload_of(finished);
  ASSERT_EQ(workload.problems.size(), 2);
  const Audited &copy = workload.problems[0], &rnn = workload.problems[1];
  EXPECT_EQ(std::tie(copy.result, copy.line, copy.runs, copy.isa, copy.threads),
            std::tuple(Result::pass(), 3, 2, "sse41", 2));
  EXPECT_EQ(std::tie(rnn.result, rnn.line, rnn.reason),
            std::tuple(Result::skip(), 4, "the line describes no src_layer"));

  const Finished strict = run({"audit", "model.log", "--strict"});
  EXPECT_EQ(strict.status, 1);
  for (const char* part :
       {"in place of logged", "no src_layer\n    1 problem: model.log:4", "(1 of 2 problems checked)"})
    EXPECT_TRUE(contains(strict.out, part));
}

TEST_F(Audit, ABaselineExcusesOnlyTheProblemsThatFailedInIt) {
  std::string wider = reorder("0");
  wider.replace(wider.find("3x4"), 3, "3x5");
  write_file(scratch_ / "old.log", reorder("0"));
  write_file(scratch_ / "moved.log", reorder("") + reorder("0"));
  write_file(scratch_ / "grown.log", reorder("0") + wider);
  ASSERT_EQ(run({"audit", "old.log", "--out", "old"}, faulty_).status, 1);
  const Finished moved = run({"audit", "moved.log", "--baseline", "old", "--json"}, faulty_);
  EXPECT_EQ(moved.status, 0);
  write_file(scratch_ / "moved.json", moved.out);
  expect_valid("moved.json");
  EXPECT_EQ(run({"audit", "grown.log", "--baseline", "old"}, faulty_).status, 1);
}

TEST_F(Audit, AKnownBugFailsTheRunAndComesWithAChangeThatAvoidsIt) {
  write_file(scratch_ / "model.log", reorder("") + reorder("0") + reorder("0"));
  write_file(scratch_ / "known/lost-offset.lf",
             "# A copy loses the offset.\n# fails on: 1.2.3\n# match: op=copy\n"
             "x = array shape=1x2\ny = array shape=2x2\nv = slice y begin=1 end=2\ncopy x out=v\n");
  const Finished finished = run({"audit", "model.log", "--known", "known", "--out", "out"}, faulty_);
  EXPECT_EQ(finished.status, 1) << finished.err;
  for (const char* part : {"0 new, 1 known", "model.log:2, run 2 times", "lost-offset, of 1.2.3",
                           "it passes with the result as an array of its own in the layout ab"})
    EXPECT_TRUE(contains(finished.out, part));
  expect_valid("out/summary.json");
  EXPECT_EQ(run({"report", "out", "--junit", "report.xml"}).status, 1);
  EXPECT_TRUE(contains(read_file(scratch_ / "report.xml", 1 << 20), "failures=\"1\""));

  // Once the bug is fixed, the same folder reads as a pass.
  EXPECT_EQ(run({"audit", "model.log", "--subject", "core", "--out", "out"}).status, 0);
  EXPECT_EQ(run({"report", "out"}).status, 0);
}

TEST_F(Audit, LayersThatFailByOneBugShareItsFindingAndWhatAvoidsIt) {
  std::string wider = reorder("0");
  wider.replace(wider.find("3x4"), 3, "3x5");
  write_file(scratch_ / "model.log", reorder("0") + wider);
  run({"audit", "model.log", "--out", "out", "--jobs", "1"}, faulty_);
  const Summary summary = load_summary(scratch_ / "out/summary.json");
  ASSERT_EQ(summary.findings.size(), 1);
  EXPECT_EQ(summary.findings[0].count, 2);
  const std::vector<Trial>&first = summary.workload->problems[0].trials,
        &second = summary.workload->problems[1].trials;
  EXPECT_LT(second.size(), first.size());
  EXPECT_THAT(second, testing::Contains(testing::Field(&Trial::result, Result::pass())));
}

TEST_F(Audit, ANeighbourThatFailsIsKeptApartAndNamesItsChange) {
  write_file(scratch_ / "model.log", reorder(""));
  const Finished finished = run({"audit", "model.log", "--time", "10m", "--max-findings", "1", "--threads",
                                 "1", "--isa", "sse41", "--json"},
                                faulty_);
  ASSERT_EQ(finished.status, 1) << finished.err;
  const Workload workload = workload_of(finished);
  EXPECT_EQ(workload.failed(), 0);
  ASSERT_EQ(workload.neighbours.size(), 1);
  EXPECT_EQ(workload.neighbours[0].change, "its result at an offset, by a moved pointer");
}

TEST_F(Audit, AFileWithoutAProblemSaysHowToMakeALog) {
  write_file(scratch_ / "model.log", "epoch 1\n" + header);
  const Finished finished = run({"audit", "model.log"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_TRUE(contains(finished.err, "ONEDNN_VERBOSE=1"));
}

TEST_F(Audit, ImportedProgramsAreTheSameProblemsUnderTheSameConditions) {
  // Its name must not end the comment that quotes it.
  write_file(scratch_ / "logs/a\nb = c.log",
             "onednn_verbose,info,oneDNN v1.2.3 (commit N/A)\n" + header + reorder("") + lstm);
  const Finished imported = run({"import", "logs", "--out", "suite"});
  EXPECT_EQ(imported.status, 0) << imported.err;
  EXPECT_TRUE(contains(imported.out, ":5: not imported: the line describes no src_layer"));
  const Workload workload = workload_of(run({"audit", "suite", "--json"}));
  ASSERT_EQ(workload.problems.size(), 1);
  const Audited& copy = workload.problems[0];
  EXPECT_EQ(std::tie(copy.result, copy.title, copy.isa, copy.threads),
            std::tuple(Result::pass(), "copy f32 3x4", "sse41", 2));
  EXPECT_EQ(copy.logged_release, "1.2.3");
  EXPECT_TRUE(copy.is_checked());
}

TEST_F(Audit, CompareSaysWhichOfTheModelsProblemsAnUpgradeBreaks) {
  write_file(scratch_ / "model.log", reorder("") + reorder("0"));
  for (const std::string fault : {"none", "copy-into-view"}) {
    write_file(scratch_ / fault,
               "#!/bin/sh\nexec " + shell_quoted(layoutfuzz_program()) + " \"$@\" --inject " + fault);
    fs::permissions(scratch_ / fault, fs::perms::owner_all);
  }
  const Words flags{"--subject", "core", "--workload", "model.log", "--reduce-time", "0", "--out", "out"};
  const Finished broken = run({"compare", "./none", "./copy-into-view"}, flags);
  EXPECT_EQ(broken.status, 1) << broken.err;
  EXPECT_TRUE(contains(broken.out, "model.log:2, run 1 time"));
  EXPECT_TRUE(contains(broken.out, "Of your model's 2 problems, the upgrade breaks 1 and fixes 0."));
  expect_valid("out/comparison.json");
  const Finished fixed = run({"compare", "./copy-into-view", "./none"}, flags);
  EXPECT_EQ(fixed.status, 0) << fixed.err;
  EXPECT_TRUE(contains(fixed.out, "breaks 0 and fixes 1."));
}

}  // namespace
}  // namespace layoutfuzz::test
