// What a pass means, and what becomes of results when the folder is used, or nothing can be written.
#include <unistd.h>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

const std::string faulty = " --inject copy-into-view ";
const std::string failing_check = "$lf check --seed 1 --max-findings 1 --out out" + faulty;
const std::string clean_check = "$lf check --seed 1 --programs 20 --ops flip --out out";

class Results : public testing::Test {
 protected:
  Results() {
    fs::copy_file(source_path("corpus/integration/copy-into-view.lf"), scratch_ / "fails.lf");
    write_file(scratch_ / "passes.lf", "x = array shape=4\ny = flip x\n");
  }

  // In the scratch folder, where $lf is the program.
  Finished shell(const std::string& command) const {
    return run_process({"env", "-C", scratch_.path(), "lf=./lf", "bash", "-c",
                        "ln -sf " + shell_quoted(layoutfuzz_program()) + " lf; " + command});
  }

  std::string text_of(const std::string& file) const { return read_file(scratch_ / file, 1 << 24); }

  Scratch scratch_;
};

TEST_F(Results, AReplayThatCheckedNothingSaysSoFirst) {
  // Bare oneDNN has no flip.
  const Finished finished = shell("$lf replay passes.lf --subject onednn");
  EXPECT_EQ(finished.status, 4);
  EXPECT_TRUE(finished.out.starts_with("Nothing was checked")) << finished.out;
  const Finished json = shell("$lf replay passes.lf --subject onednn --json");
  EXPECT_TRUE(json.out.starts_with("{") && json.err.starts_with("Nothing was checked")) << json.err;
  EXPECT_TRUE(shell("$lf replay passes.lf").out.starts_with("1 programs"));
}

TEST_F(Results, StrictFailsWhatIsNotKnownToBeRight) {
  write_file(scratch_ / "known/accepted.lf", text_of("fails.lf"));
  write_file(scratch_ / "infinite.lf", "x = array shape=4\nz = sub x x\nq = div z z\ny = softmax q\n");
  for (const auto& [command, cause] : std::initializer_list<std::pair<std::string, std::string>>{
           {"replay passes.lf --subject onednn", "skipped"},
           {"replay infinite.lf", "1 step unchecked"},
           {"replay fails.lf --known known" + faulty, "the known bug accepted"}}) {
    EXPECT_NE(shell("$lf " + command).status, 1) << command;
    const Finished strict = shell("$lf " + command + " --strict | grep '^--strict fails'; exit $PIPESTATUS");
    EXPECT_EQ(strict.status, 1) << command;
    EXPECT_TRUE(contains(strict.out, cause));
  }
  EXPECT_EQ(shell("$lf replay passes.lf --strict").status, 0);
  EXPECT_TRUE(contains(shell("$lf check --subject onednn --known none --reduce-time 0 --ops relu --seed 1 "
                             "--programs 40 --strict")
                           .out,
                       "steps skipped\n"));
}

TEST_F(Results, ACampaignKeepsItsFilesWhenOthersWriteIntoItsFolder) {
  ASSERT_EQ(shell("$lf fuzz --time 1h --guided 0 --seed 1 --max-findings 1 --out out" + faulty).status, 1);
  ASSERT_EQ(shell("cp -r out before").status, 0);
  EXPECT_EQ(shell("$lf replay out/findings --out out").status, 1);
  EXPECT_EQ(shell(clean_check).status, 0);
  EXPECT_EQ(shell("LC_ALL=C diff -r before out").out, "Only in out: check\nOnly in out: replay\n");
  EXPECT_TRUE(contains(shell("$lf report out").out, "out/check: 20 programs"));
}

TEST_F(Results, AReportAgreesWithTheLastCheckAndNoFindingIsLost) {
  ASSERT_EQ(shell(failing_check).status, 1);
  const Finished clean = shell(clean_check);
  EXPECT_EQ(clean.status, 0);
  EXPECT_TRUE(contains(clean.err, "keeps 1 finding of earlier runs"));
  const Finished report = shell("$lf report out --junit /dev/stdout");
  EXPECT_EQ(report.status, 0);
  EXPECT_TRUE(contains(report.out, "not counted: 1 finding"));
  EXPECT_TRUE(contains(report.out, "failures=\"0\" errors=\"0\""));
  EXPECT_EQ(shell("$lf replay out/findings --out elsewhere").status, 1);
  ASSERT_EQ(shell(failing_check).status, 1);
  EXPECT_EQ(shell("$lf report out").status, 1);
}

TEST_F(Results, AKilledCheckIsNoPassThoughAnEarlierOneWas) {
  ASSERT_EQ(shell(clean_check).status, 0);
  shell(
      "$lf check --ops flip --programs 1000000000 --out out &"
      "for _ in {1..6000}; do [[ -f out/unfinished ]] && break; sleep 0.01; done; kill -KILL $!");
  EXPECT_TRUE(contains(shell("$lf report out --junit /dev/stdout").out, "errors=\"1\""));
}

TEST_F(Results, AKnownFolderMayHoldOnlyHiddenFiles) {
  write_file(scratch_ / "accepted/.gitkeep", "");
  EXPECT_EQ(shell("$lf replay passes.lf --known accepted").status, 0);
}

TEST_F(Results, EveryCommandGives3IfItCannotPrint) {
  ASSERT_EQ(shell(clean_check).status, 0);
  write_file(scratch_ / "relu.lf", "x = array shape=4\ny = relu x\n");
  for (const std::string& command : std::vector<std::string>{
           "generate", "list ops", "--help", "--version", "report out", "replay passes.lf --json",
           "check --programs 5 --ops flip", "fuzz --time 0.2 --guided 0 --ops flip",
           "reduce fails.lf" + faulty, "repro relu.lf --as cpp --subject onednn",
           "score copy-into-view --seeds 1 --programs 5"}) {
    for (const char* stream : {" >/dev/full", " >&-"}) {
      const Finished finished = shell("$lf " + command + stream);
      EXPECT_EQ(finished.status, 3) << command << stream;
      EXPECT_TRUE(contains(finished.err, "cannot write")) << command << stream;
    }
  }
  EXPECT_EQ(shell("$lf generate --programs 1000000 | true; exit $PIPESTATUS").status, 3);
  EXPECT_EQ(shell("$lf generate &>/dev/full").status, 3);
}

TEST_F(Results, AReportIsWrittenThroughLinksPipesAndStreams) {
  ASSERT_EQ(shell(clean_check + " && $lf report out --junit plain >text").status, 0);
  const std::string xml = text_of("plain");
  EXPECT_EQ(
      shell("mkdir far; ln -s ../end far/link; $lf report out --junit far/link; test -L far/link").status, 0);
  EXPECT_EQ(text_of("end"), xml);
  EXPECT_EQ(shell("mkfifo pipe; timeout 60 cat pipe >piped & $lf report out --junit pipe; wait; test -p pipe")
                .status,
            0);
  EXPECT_EQ(text_of("piped"), xml);
  EXPECT_EQ(shell("$lf report out --junit /dev/fd/1").out, xml + text_of("text"));
}

TEST_F(Results, AFindingThatCannotBeSavedIsStillPrinted) {
  // Root may write into a read-only folder, but not below a file.
  write_file(scratch_ / "layoutfuzz-out", "");
  const Finished finished = shell("$lf replay fails.lf" + faulty);
  EXPECT_EQ(finished.status, 3);
  for (const char* part : {"> copy", "findings: 1 new", "Error: the run could not be saved"})
    EXPECT_TRUE(contains(finished.out, part));
  EXPECT_FALSE(contains(finished.out, "replay: "));
  EXPECT_TRUE(contains(finished.err, "layoutfuzz-out"));
  EXPECT_EQ(shell("$lf replay passes.lf").status, 0);
}

TEST_F(Results, CheckLearnsOfABadFolderBeforeItRuns) {
  // Nobody can make a file in /proc.
  for (const std::string out : {"/proc", "passes.lf/below"}) {
    const Finished finished = shell("timeout 60 $lf check --ops flip --programs 1000000000 --out " + out);
    EXPECT_EQ(finished.status, 3);
    EXPECT_TRUE(contains(finished.err, out));
  }
}

TEST_F(Results, ACopyOfTheFuzzTargetTakesItsSubjectFromItsNameAndSavesElsewhere) {
  const std::string target = built_program("layoutfuzz-fuzz-misbehaving");
  if (!fs::exists(target)) GTEST_SKIP() << "this build has no libFuzzer";
  fs::create_directories(scratch_ / "working");
  fs::create_symlink(target, scratch_ / "own-fuzz-programs-crashes");
  shell("cd working; TMPDIR=.. ASAN_OPTIONS=symbolize=0 ../own-fuzz-programs-crashes ../passes.lf");
  EXPECT_TRUE(fs::is_empty(scratch_ / "working"));
  const Finding finding = findings_in(scratch_ / ("layoutfuzz-out-" + std::to_string(getuid()))).at(0);
  EXPECT_EQ(finding.subject, "crashes");
  EXPECT_TRUE(finding.replay.starts_with("own replay ")) << finding.replay;
}

}  // namespace
}  // namespace layoutfuzz::test
