#include "triage/store/merge.hpp"

#include <gmock/gmock.h>

#include "harness/testing/support.hpp"
#include "reports/first_run.hpp"
#include "reports/junit.hpp"
#include "triage/store/json.hpp"
#include "triage/store/marks.hpp"
#include "triage/test_support.hpp"

namespace layoutfuzz {
namespace {

using test::sample_finding;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

auto Signed(const std::string& signature) { return Field(&Finding::signature, signature); }

std::string first_run(const Report& report, const Glossary& glossary) {
  return describe_first_run(report, judge(report), glossary);
}

class Merge : public testing::Test {
 protected:
  void save_run(const std::string& name, std::vector<Finding> findings,
                const std::string& release = "3.12.1") {
    Summary summary = test::sample_summary(std::move(findings));
    summary.environment.onednn = release;
    for (Finding& finding : summary.findings) {
      finding.environment.onednn = release;
      save_finding(scratch / name, finding);
    }
    write_file(scratch / (name + "/summary.json"), to_text(summary));
  }

  Report merged(const std::vector<std::string>& names) const {
    std::vector<fs::path> folders(names.size());
    std::ranges::transform(names, folders.begin(), [&](const std::string& name) { return scratch / name; });
    return merge(load_runs(folders, "tiny"));
  }

  test::Scratch scratch;
};

TEST_F(Merge, ASignatureComesOnceAndNewOnesFirst) {
  Finding known = sample_finding("a known"), smaller = sample_finding("b"), unrepeatable = smaller;
  known.known_as = "a-bug";
  smaller.program = "x = array shape=1\ny = add x x\n";
  smaller.seconds = 9;
  unrepeatable.program = "x = array shape=1\n";
  unrepeatable.reproduced = 0;
  save_run("one", {sample_finding("b"), known});
  save_run("two", {smaller, sample_finding("c")});
  save_run("three", {unrepeatable});
  const Summary summary = merged({"one", "two", "three"}).summary;
  ASSERT_THAT(summary.findings, ElementsAre(Signed("b"), Signed("c"), Signed("a known")));
  EXPECT_EQ(summary.findings[0].count, 12);
  EXPECT_EQ(summary.findings[0].program, smaller.program);
  EXPECT_EQ(summary.findings[0].seconds, 1.5);
  EXPECT_EQ(summary.findings[0].replay,
            replay_command(finding_folder(scratch / "two", smaller) / "finding.json", "tiny"));
  EXPECT_EQ(summary.tally.programs, 300);
  EXPECT_EQ(summary.tally.operators.at("add").kinds.at("blocked"), 18);
  EXPECT_THAT(summary.no_longer_fail, ElementsAre("old-bug"));
}

TEST_F(Merge, AFolderCountsOnceUnderAnyName) {
  save_run("shards/0", {sample_finding()});
  save_run("shards/deeper/1", {sample_finding()});
  save_run("shards/.temporary", {sample_finding()});
  fs::create_directory_symlink(scratch / "shards", scratch / "shards/loop");
  const Report report = merged({"shards/0", "shards", "shards/0/", "shards/loop/deeper/../0"});
  EXPECT_EQ(report.runs.size(), 2);
  EXPECT_EQ(report.summary.tally.programs, 200);
  EXPECT_EQ(report.summary.findings.at(0).count, 8);
}

TEST_F(Merge, FindingFoldersCountForMoreThanTheSummary) {
  save_run("stale", {sample_finding("a"), sample_finding("deleted")});
  fs::remove_all(finding_folder(scratch / "stale", sample_finding("deleted")));
  save_finding(scratch / "stale", sample_finding("late"));
  write_file(scratch / "stale/findings/.1-1.tmp/finding.json", "{");
  save_finding(scratch / "killed", sample_finding("unsummed"));
  write_file(scratch / "copied/summary.json", to_text(test::sample_summary({sample_finding("z")})));
  const Report report = merged({""});
  EXPECT_THAT(report.summary.findings,
              ElementsAre(Signed("a"), Signed("late"), Signed("unsummed"), Signed("z")));
  EXPECT_THAT(describe(report), HasSubstr("killed: no summary"));
}

TEST_F(Merge, CountsEachFindingByRelease) {
  save_run("new", {sample_finding("both")}, "3.12.1");
  save_run("old", {sample_finding("both"), sample_finding("gone")}, "3.9.0");
  save_run("clean", {}, "3.13.4");
  const Report report = merged({""});
  EXPECT_THAT(report.releases, ElementsAre("3.9.0", "3.12.1", "3.13.4"));
  EXPECT_THAT(report.seen_on.at("gone"), ElementsAre(Pair("3.9.0", 4)));
  EXPECT_THAT(describe(report), HasSubstr("by release:\n"
                                          "      3.9.0    3.12.1    3.13.4\n"
                                          "          4         4         -  both\n"
                                          "          4         -         -  gone\n"));
}

TEST_F(Merge, TheTerminalShowsWhatWasLeftOutMildOrUndocumented) {
  Finding finding = sample_finding();
  finding.failure.kind = FindingKind::range;
  save_run("one", {finding});
  save_run("two", {});
  for (const char* part : {"left out       26 elements", "  mild: ", "documented table: u8 with bf16\n"})
    EXPECT_THAT(describe(merged({""})), HasSubstr(part));
}

TEST_F(Merge, ARunThatDidNotEndWellIsAnError) {
  for (const char* name : {"good", "killed", "failed"}) save_run(name, {});
  mark_unfinished(scratch / "killed");
  mark_unfinished(scratch / "failed", "the harness itself failed");
  write_file(scratch / "idle/summary.json", to_text(Summary()));
  write_file(scratch / "silent/campaign.json", "");
  const Report report = merged({""});
  EXPECT_THAT(report.errors(),
              ElementsAre(HasSubstr("failed did not finish: the harness"), HasSubstr("idle checked nothing"),
                          HasSubstr("killed did not finish"), HasSubstr("silent did not finish")));
  EXPECT_THAT(to_junit(judge(report)), HasSubstr(R"(tests="5" failures="0" errors="4")"));
  EXPECT_THAT(describe(report, judge(report).doubts),
              HasSubstr("0 known so far, but the result is not settled"));
  EXPECT_EQ(judge(report).status, Status::incomplete);
  EXPECT_EQ(judge(merged({"good"})).status, Status::passed);
  EXPECT_THAT(describe(merged({"good"})), testing::EndsWith("findings: 0 new, 0 known\n"));
}

TEST_F(Merge, AMissingShardIsAnErrorUnlessOneShardWasAskedFor) {
  const auto save_shard = [&](const std::string& number) {
    save_run(number, {});
    write_file(scratch / (number + "/campaign.json"), R"({"shard": ")" + number + R"(/3"})");
  };
  save_shard("1");
  EXPECT_THAT(merged({"1"}).errors(), ElementsAre());
  EXPECT_THAT(merged({""}).errors(), ElementsAre(testing::EndsWith(": 0/3, 2/3")));
  EXPECT_EQ(judge(merged({""})).status, Status::incomplete);
  save_shard("0");
  EXPECT_THAT(to_junit(judge(merged({"0", "1"}))), HasSubstr(R"(tests="3" failures="0" errors="1")"));
  save_shard("2");
  EXPECT_THAT(merged({""}).errors(), ElementsAre());
}

TEST_F(Merge, AFailureThatWaitsOrWasDamagedLeavesADoubt) {
  save_run("run", {});
  for (const char* name : {"run/pending/a.json", "run/pending/b.json", "run/timeline.json"})
    write_file(scratch / name, "");
  for (const char* name : {"run/pending/b.json", "run/timeline.json"})
    set_aside(scratch / "run", scratch / name, false);
  const Report report = merged({"run"});
  EXPECT_THAT(judge(report).doubts,
              ElementsAre(HasSubstr("pending holds 1 failure "), HasSubstr("damaged holds 1 failure ")));
  EXPECT_THAT(to_junit(judge(report)), HasSubstr(R"(errors="2" skipped="0")"));
  EXPECT_THAT(first_run(report, {}), HasSubstr("not settled"));
}

TEST_F(Merge, TheVerdictNamesTheWorstKnownBugsOnce) {
  using enum FindingKind;
  std::vector<Finding> findings;
  Glossary glossary{.subjects = {{"onednn", "bare"}}, .program = "tiny"};
  for (const auto& [name, kind, count] :
       std::initializer_list<std::tuple<std::string, FindingKind, int>>{{"a", range, 900},
                                                                        {"b", crash, 800},
                                                                        {"b", value, 1},
                                                                        {"c", error, 700},
                                                                        {"d", out_of_bounds, 5},
                                                                        {"e", crash, 3},
                                                                        {"f", value, 9}}) {
    Finding& finding = findings.emplace_back(sample_finding(name + std::to_string(count)));
    finding.known_as = name;
    finding.failure.kind = kind;
    finding.count = count;
    glossary.bugs[name] = "Title " + name + ".";
  }
  save_run("run", findings);
  EXPECT_THAT(
      first_run(merged({"run"}), glossary),
      HasSubstr("  onednn (bare)\n"
                "    100 random programs in 2 s on oneDNN 3.12.1, avx2; 23 steps skipped or unchecked\n\n"
                "New: nothing.\n\n"
                "Known bugs: 6 met, which does not fail the run. The worst first:\n"
                "  wrong result: Title f.\n  wrong result: Title b.\n  memory error: Title d.\n"
                "  error: Title c.\n  crash: Title e.\n  and 1 more\n\nNext:\n"));
  save_run("run", {sample_finding()});
  EXPECT_THAT(first_run(merged({"run"}), glossary),
              testing::AllOf(HasSubstr("New: 1 finding "), HasSubstr("again: tiny replay ")));
}

TEST_F(Merge, NamesWhatItCannotRead) {
  const auto expect_refused = [&](const std::string& name, const std::string& cause) {
    EXPECT_THAT([&] { merged({name}); }, ThrowsMessage<BadInput>(HasSubstr(cause)));
  };
  expect_refused("", "no run is in or below this folder");
  expect_refused("absent", "absent: No such file");
  save_run("run", {sample_finding()});
  expect_refused("run/summary.json", "summary.json: Not a directory");
  write_file(scratch / "run/timeline.json", R"({"format": 2, "points": []})");
  expect_refused("run", "timeline.json: not a timeline: its format is 2");
  write_file(scratch / "run/findings/torn/finding.json", "{");
  expect_refused("run", "torn/finding.json: not a finding");
}

}  // namespace
}  // namespace layoutfuzz
