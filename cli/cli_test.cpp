// The commands as a user runs them: what they print, what they leave behind, and how they exit.
#include <iterator>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"
#include "harness/worker/needs.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::test {
namespace {

using Words = std::vector<std::string>;

const char* const flips = "x = array shape=2x4\ny = relu x\nz = flip y\n";

class Commands : public testing::Test {
 protected:
  // In the scratch folder.
  Finished start(const std::string& program, const Words& arguments) const {
    Words words{"env", "-C", scratch_.path(), built_program(program)};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run_process(words);
  }
  Finished layoutfuzz(const Words& arguments) const { return start("layoutfuzz", arguments); }
  Finished misbehaving(const Words& arguments) const { return start("layoutfuzz-misbehaving", arguments); }

  std::string file(const std::string& name, const std::string& text) const {
    write_file(scratch_ / name, text);
    return name;
  }

  Summary summary_of(const Finished& finished) const {
    return load_summary(scratch_ / file("printed.json", finished.out));
  }

  Scratch scratch_;
};

std::string integration(const std::string& fault) {
  return source_path("corpus/integration/" + fault + ".lf");
}

TEST_F(Commands, ACleanCheckExitsWith0AndSaysWhatItChecked) {
  const Finished finished = layoutfuzz({"check", "--seed", "1", "--programs", "100", "--jobs", "2"});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_TRUE(contains(finished.out, "100 programs"));
  const Summary summary = load_summary(scratch_ / "layoutfuzz-out/summary.json");
  EXPECT_EQ(summary.seed, 1);
  EXPECT_EQ(summary.tally.programs, 100);
  EXPECT_TRUE(summary.tally.checked_an_operator());
}

TEST_F(Commands, OneSeedChecksTheSameWithAnyNumberOfJobs) {
  const auto tally = [&](const char* jobs) {
    return summary_of(layoutfuzz({"check", "--seed", "2", "--programs", "40", "--json", "--jobs", jobs}))
        .tally;
  };
  const Tally alone = tally("1"), shared = tally("3");
  EXPECT_GT(alone.steps, 40);
  EXPECT_EQ(alone.steps, shared.steps);
  EXPECT_EQ(alone.compared, shared.compared);
}

TEST_F(Commands, ASeedWithALeadingZeroIsDecimal) {
  EXPECT_TRUE(contains(layoutfuzz({"generate", "--seed", "010"}).out, "# seed 10,"));
}

TEST_F(Commands, AFindingIsKnownByItsExtensionInAnyCase) {
  layoutfuzz({"replay", integration("copy-into-view"), "--inject", "copy-into-view", "--out", "out"});
  const fs::path saved = finding_folder(scratch_ / "out", findings_in(scratch_ / "out").at(0));
  fs::copy_file(saved / "finding.json", scratch_ / "F.JSON");
  const Finished reduced = layoutfuzz({"reduce", "F.JSON"});
  EXPECT_EQ(reduced.status, 0) << reduced.err;
  EXPECT_TRUE(contains(reduced.out, "copy"));
}

TEST_F(Commands, AFindingExitsWith1AndShowsTheFailingLine) {
  const Finished finished = layoutfuzz(
      {"check", "--seed", "1", "--inject", "copy-into-view", "--max-findings", "1", "--out", "out"});
  EXPECT_EQ(finished.status, 1) << finished.err;
  for (const char* part : {"new finding", "> copy", "expected", "actual", "replay: "})
    EXPECT_TRUE(contains(finished.out, part));
  const std::vector<Finding> findings = findings_in(scratch_ / "out");
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(read_file(finding_folder(scratch_ / "out", findings[0]) / "program.lf", 1000),
            print(Needs{findings[0].cap(), 1}) + findings[0].program);
}

TEST_F(Commands, ASubjectThatDiesIsAFindingAndNotTheExitStatus) {
  for (const std::string fault : {"crash", "exit"}) {
    const Finished finished = misbehaving({"replay", file("p.lf", flips), "--inject", fault, "--json"});
    EXPECT_EQ(finished.status, 1) << finished.err;
    EXPECT_EQ(summary_of(finished).findings.at(0).failure.kind, FindingKind::crash);
  }
}

TEST_F(Commands, AnInvalidProgramExitsWith2AndItsLineBeforeAnythingRuns) {
  const std::string failing = file("a.lf", flips);
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"x = array shape=2\n\n# note\ny = relu z", "b.lf:4: relu: no array is named 'z'\n"},
           {"x = array shape=2\nfrobnicate x", "b.lf:2: "},
           {"x = array shape=100000x100000", "b.lf:1: array: shape 100000x100000 is larger than the limit"},
           {"", "b.lf:1: the program has no steps\n"}}) {
    const Finished finished = misbehaving({"replay", failing, file("b.lf", text), "--inject", "throw"});
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(finished.err.starts_with(message)) << finished.err;
    EXPECT_EQ(finished.out, "");
    EXPECT_FALSE(fs::exists(scratch_ / "layoutfuzz-out"));
  }
}

TEST_F(Commands, BadUsageExitsWith2AndNamesTheCause) {
  for (const auto& [arguments, cause] : std::initializer_list<std::pair<Words, const char*>>{
           {{"check", "--frobnicate"}, "--frobnicate"},
           {{"check", "--seed", "-1"}, "--seed"},
           {{"check", "--programs", "0"}, "--programs"},
           {{"check", "--timeout", "nan"}, "--timeout: nan is not a number"},
           {{"check", "--max-work", "nan"}, "--max-work: nan is not a number"},
           {{"check", "--max-memory", "0"}, "--max-memory"},
           {{"check", "--subject", "nobody"}, "'nobody' is unknown"},
           {{"check", "--inject", "nothing"}, "'nothing' is unknown"},
           {{"check", "--ops", "relu,nothing"}, "--ops: 'nothing' is no operator of subject core"},
           {{"check", "--isa", "mmx"}, "--isa"},
           {{"check", "--known", "nowhere"}, "nowhere: "},
           {{"replay", "missing.lf"}, "missing.lf: "},
           {{"replay", file("finding.json", "{\"schema\": 1")}, "finding.json: not a finding"},
           {{"replay", file("big.lf", "x = array shape=1000"), "--max-work", "10"}, "big.lf:1: "},
           {{"reduce", file("good.lf", flips)}, "nothing to reduce"}}) {
    const Finished finished = layoutfuzz(arguments);
    EXPECT_EQ(finished.status, 2) << cause;
    EXPECT_TRUE(contains(finished.err, cause));
  }
}

TEST_F(Commands, AReportThatCannotBeWrittenExitsWith3) {
  file("out/summary.json/in-the-way", "");
  const Finished finished = layoutfuzz({"check", "--seed", "1", "--programs", "5", "--out", "out"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(contains(finished.err, "summary.json"));
}

TEST_F(Commands, ReplayRestoresTheConditionsOfAFindingUnlessFlagsSayOtherwise) {
  ASSERT_EQ(layoutfuzz({"replay", integration("copy-into-view"), "--inject", "copy-into-view", "--isa",
                        "sse41", "--threads", "2", "--out", "first"})
                .status,
            1);
  const Finished again = layoutfuzz({"replay", "first", "--json"});
  EXPECT_EQ(again.status, 1);
  const Finding finding = summary_of(again).findings.at(0);
  EXPECT_EQ(finding.signature, findings_in(scratch_ / "first").at(0).signature);
  EXPECT_EQ(finding.fault, "copy-into-view");
  EXPECT_EQ(finding.environment.isa, "sse41");
  EXPECT_EQ(finding.environment.threads, 2);
  EXPECT_EQ(layoutfuzz({"replay", "first", "--inject", "none"}).status, 0);
}

TEST_F(Commands, ReplayRestoresTheSubjectOfAFinding) {
  const Finding saved{.signature = "saved",
                      .subject = "onednn",
                      .op = "relu",
                      .program = "x = array shape=3\ny = relu x\n",
                      .environment = {.isa = "sse41"}};
  save_finding(scratch_ / "first", saved);
  EXPECT_EQ(summary_of(layoutfuzz({"replay", "first", "--json"})).subject, "onednn");
  EXPECT_EQ(summary_of(layoutfuzz({"replay", "first", "--json", "--subject", "core"})).subject, "core");
}

TEST_F(Commands, AReportReplaysWithTheProgramThatHasTheSubject) {
  ASSERT_EQ(misbehaving({"replay", file("flips.lf", flips), "--inject", "throw", "--out", "out"}).status, 1);
  const std::string command =
      "layoutfuzz-misbehaving replay " + shell_quoted(fs::canonical(inputs_under(scratch_ / "out")[0]));
  EXPECT_EQ(findings_in(scratch_ / "out").at(0).replay, command);
  EXPECT_EQ(summary_of(misbehaving({"report", "out", "--json"})).findings.at(0).replay, command);
}

TEST_F(Commands, ACampaignTakesUpWhatLibFuzzerLeftWithOrWithoutAnInstructionSet) {
  for (const std::string isa : {"sse41", ""}) {
    const std::string out = "out" + isa;
    file((fs::path(out) / ".work" / (isa + " 2 0-7") / "spool/left.lf").string(), flips);
    // No generated program has a flip.
    const Finished finished = misbehaving({"fuzz", "--inject", "throw", "--ops", "relu", "--guided", "0",
                                           "--time", "30", "--max-findings", "1", "--out", out});
    ASSERT_EQ(finished.status, 1) << finished.err;
    const Finding finding = findings_in(scratch_ / out).at(0);
    EXPECT_EQ(finding.op, "flip");
    EXPECT_EQ(finding.environment.threads, 2);
  }
}

TEST_F(Commands, KnownBugsComeFromAFolderOfProgramsOrOfFindings) {
  const std::string bytes = file("known/bytes.lf", "x = array shape=4 dtype=s8\ny = flip x\n");
  const std::string view = file("view.lf", "x = array shape=9\nv = slice x begin=0 end=5\ny = flip v\n");
  const auto replay = [&](const std::string& program, const char* known, const char* out = "out") {
    return misbehaving({"replay", program, "--inject", "two-causes", "--known", known, "--out", out});
  };
  EXPECT_EQ(replay(bytes, "none", "first").status, 1);
  for (const char* folder : {"known", "first"}) {
    const Finished finished = replay(bytes, folder);
    EXPECT_EQ(finished.status, 0) << folder;
    EXPECT_TRUE(contains(finished.out, "0 new, 1 known"));
    EXPECT_EQ(replay(view, folder).status, 1) << folder;
  }
}

TEST_F(Commands, TheBuiltInKnownBugsApplyUnlessSwitchedOff) {
  if (!test::is_listed_here("matmul-ignores-offset")) GTEST_SKIP() << "its bug is not listed here";
  const Words replay{"replay", source_path("corpus/known/matmul-ignores-offset.lf"), "--subject", "onednn",
                     "--json"};
  Words without = replay;
  without.insert(without.end(), {"--known", "none"});
  const Finished bare = layoutfuzz(without);
  EXPECT_EQ(bare.status, 1);
  const Finished finished = layoutfuzz(replay);
  EXPECT_EQ(finished.status, 0);
  EXPECT_TRUE(summary_of(finished).findings.at(0).is_known());
}

TEST_F(Commands, CheckTellsOfAKnownBugThatNoLongerFails) {
  file("known/fixed.lf", flips);
  const Finished finished =
      layoutfuzz({"check", "--seed", "1", "--programs", "5", "--known", "known", "--json"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(summary_of(finished).no_longer_fail, Words{"fixed"});
}

TEST_F(Commands, ReducePrintsTheProgramAlone) {
  const Finished finished = misbehaving({"reduce", file("p.lf", flips), "--inject", "abort"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, "a = array shape=3\nb = flip a\n");
}

TEST_F(Commands, GeneratedFilesReplay) {
  ASSERT_EQ(layoutfuzz({"generate", "--seed", "3", "--programs", "5", "--out", "programs"}).status, 0);
  EXPECT_EQ(summary_of(layoutfuzz({"replay", "programs", "--json"})).tally.programs, 5);
}

TEST_F(Commands, AnAimedCheckReachesItsKernelInNineStepsOfTen) {
  const Words aimed{"check", "--seed",          "1",      "--programs", "150",
                    "--ops", "softmax,shuffle", "--json", "--kernel"};
  const auto run = [&](const char* pattern, const char* subject) {
    Words words = aimed;
    words.insert(words.end(), {pattern, "--subject", subject, "--reduce-time", "0"});
    return layoutfuzz(words);
  };
  const Tally tally = summary_of(run("ref:any", "onednn")).tally;
  Index reached = 0, all = 0;
  for (const auto& [kernel, steps] : tally.kernels) {
    all += steps;
    if (kernel.find("ref:any") != std::string::npos) reached += steps;
  }
  EXPECT_GE(tally.programs, 150);
  EXPECT_GT(reached, 100);
  EXPECT_GE(10 * reached, 9 * all);

  const Finished refused = run("ref:any", "core");
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(contains(refused.err, "only the subject onednn"));
}

TEST_F(Commands, TheKnownListIsFilteredAndEachBugHasAStory) {
  const Json bugs = Json::parse(layoutfuzz({"list", "known", "--release", "3.13.4", "--op", "MatMul",
                                            "--type", "BF16", "--reach", "Plain", "--json"})
                                    .out);
  ASSERT_FALSE(bugs.empty());
  for (const Json& bug : bugs) {
    EXPECT_EQ(bug.at("reach"), "plain");
    EXPECT_EQ(bug.at("types").at("bf16"), "plain");
    EXPECT_EQ(bug.at("releases").back(), "3.13.4");
  }
  const std::string story = layoutfuzz({"explain", bugs[0].at("name")}).out;
  for (const std::string& part :
       {bugs[0].at("title").get<std::string>(), std::string("At a realistic size on 3.13.4")})
    EXPECT_TRUE(contains(story, part));
  EXPECT_TRUE(contains(layoutfuzz({"explain", "Ignored-Offset"}).out, "also in"));
  for (const auto& [words, cause] :
       {std::pair{Words{"explain", "rank"}, "eltwise-rank-6"},
        {{"list", "known", "--release", "3.13"}, "tried on 2.6.3"},
        {{"list", "ops", "--type", "f32"}, "only the known bugs"},
        {{"bisect", source_path("corpus/known/eltwise-rank-6.lf"), "newest"}, "names no oneDNN"}}) {
    const Finished refused = layoutfuzz(words);
    EXPECT_EQ(refused.status, 2) << cause;
    EXPECT_TRUE(contains(refused.err, cause));
  }
}

TEST_F(Commands, ABaselineExcusesWhatItHadAndNothingElse) {
  const auto check = [&](const char* fault, const char* op, const Words& more) {
    Words words{"check", "--seed", "1", "--programs",    "60", "--inject",
                fault,   "--ops",  op,  "--reduce-time", "1"};
    words.insert(words.end(), more.begin(), more.end());
    return layoutfuzz(words);
  };
  ASSERT_EQ(check("copy-into-view", "copy", {"--out", "old"}).status, 1);
  const Finished again =
      check("copy-into-view", "copy", {"--out", "old", "--baseline", "old", "--max-findings", "1"});
  EXPECT_EQ(again.status, 0) << again.out;
  for (const char* part : {"60 programs", "findings: 0 new, ", " (in the baseline)\n"})
    EXPECT_TRUE(contains(again.out, part));
  EXPECT_EQ(check("copy-into-view", "copy", {"--out", "same", "--baseline", "old", "--strict"}).status, 1);
  EXPECT_EQ(check("sum-view-output", "sum", {"--out", "other", "--baseline", "old"}).status, 1);

  EXPECT_EQ(layoutfuzz({"report", "same"}).status, 1) << "a baseline is not stored";
  EXPECT_EQ(layoutfuzz({"report", "same", "--baseline", "old", "--junit", "same.xml"}).status, 0);
  EXPECT_TRUE(contains(read_file(scratch_ / "same.xml", 1 << 20), "<skipped message=\"in the baseline\" />"));
  EXPECT_EQ(layoutfuzz({"report", "same", "other", "--baseline", "old"}).status, 1);
  EXPECT_EQ(layoutfuzz({"report", "same", "--baseline", "nowhere"}).status, 2);
}

TEST_F(Commands, TheManPageAndTheCompletionKnowTheCommandsAndTheirFlags) {
  EXPECT_TRUE(contains(layoutfuzz({"manual", "man"}).out, ".SS \\&bisect\n"));
  file("completion", layoutfuzz({"manual", "bash"}).out);
  const auto completed = [&](const std::string& line) {
    const char* script =
        R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _layoutfuzz; echo "${COMPREPLY[@]}")";
    Words words{"bash", "-c", script, scratch_ / "completion", layoutfuzz_program()};
    std::istringstream typed(line);
    std::copy(std::istream_iterator<std::string>(typed), {}, std::back_inserter(words));
    return run_process(words).out;
  };
  EXPECT_EQ(completed("rep"), "replay repro report\n");
  EXPECT_EQ(completed("fuzz --time 1m --base"), "--baseline\n");
  EXPECT_EQ(completed("repro a.lf --as cp"), "cpp cpp-full\n");
  EXPECT_EQ(completed("list k"), "known\n");
  EXPECT_EQ(completed("explain eltwise-rank"), "eltwise-rank-6\n");
  EXPECT_EQ(completed("check --out so"), "\n") << "the shell then completes file names";
}

TEST_F(Commands, ListsHaveTheNameFirst) {
  for (const auto& [topic, name] :
       {std::pair{"ops", "conv"}, {"subjects", "onednn"}, {"known", "matmul-ignores-offset"}})
    EXPECT_TRUE(contains("\n" + layoutfuzz({"list", topic}).out, "\n" + std::string(name) + " "));
  const std::string faults = "\n" + layoutfuzz({"list", "faults"}).out;
  for (const std::string& fault : founding_faults) EXPECT_TRUE(contains(faults, "\n" + fault + " "));
}

}  // namespace
}  // namespace layoutfuzz::test
