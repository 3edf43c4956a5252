// The commands as a user runs them: what they print, what they leave behind, and how they exit.
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "fuzz/cli/process.hpp"
#include "fuzz/testing/setups.hpp"
#include "reports/json.hpp"

namespace layoutfuzz::test {
namespace {

using cli::Finished;
using Words = std::vector<std::string>;

const char* const flips = "x = array shape=2x4\ny = relu x\nz = flip y\n";

class Commands : public testing::Test {
 protected:
  // In the scratch folder.
  Finished start(const std::string& program, const Words& arguments) const {
    Words words{"env", "-C", scratch_.path(), built_program(program)};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return cli::run_process(words);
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
            findings[0].program);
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
  const Words replay{"replay", source_path("corpus/known/matmul-ignores-offset.lf"), "--subject", "onednn",
                     "--json"};
  Words without = replay;
  without.insert(without.end(), {"--known", "none"});
  const Finished bare = layoutfuzz(without);
  if (bare.status == 0) GTEST_SKIP() << "this oneDNN does not have the bug";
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

TEST_F(Commands, TheCountsOfBugsInTheDocsAreThoseOfTheList) {
  const Json bugs = Json::parse(layoutfuzz({"list", "known", "--json"}).out);
  const std::string page = read_file(source_path("docs/bugs.md"), 1 << 20);
  for (const std::string release : {"any of the three", "2.6.3", "3.12.1", "3.13.4"}) {
    std::vector<std::string> causes;
    for (const Json& bug : bugs) {
      const auto has = [&](const char* field, const std::string& word) {
        return std::ranges::count(bug.at(field).get<Words>(), word) > 0;
      };
      if (has("architectures", "x64") && (release.starts_with("any") || has("releases", release)))
        causes.push_back(bug.at("cause"));
    }
    const std::set<std::string> distinct(causes.begin(), causes.end());
    EXPECT_TRUE(contains(page, fmt::format("| {} | {} | {} |", release, causes.size(), distinct.size())));
  }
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
