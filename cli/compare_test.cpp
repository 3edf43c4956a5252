#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "harness/support/process.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/files.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::cli {
namespace {

using testing::HasSubstr;

class CompareCommand : public testing::Test {
 protected:
  static Finished run(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), test::layoutfuzz_program());
    return run_process(arguments);
  }

  // A stand-in for a build on another release: this one, with a fault or with none. Its campaign is a fixed
  // number of programs, so that no result depends on time.
  std::string build_with(const std::string& fault) const {
    std::string file = scratch / ("with " + fault);
    write_file(
        file,
        "#!/bin/sh\n[ \"$1 $2\" = 'fuzz --time' ] && shift 3 && set -- check --programs 60 \"$@\"\nexec " +
            shell_quoted(test::layoutfuzz_program()) + " \"$@\" --inject " + fault);
    fs::permissions(file, fs::perms::owner_all);
    return file;
  }

  Finished compare(const std::string& old_fault, const std::string& new_fault,
                   const std::string& op = "flip") const {
    fs::create_directories(scratch / "known");
    return run({"compare", build_with(old_fault), build_with(new_fault), "--subject", "core", "--ops", op,
                "--seed", "1", "--known", scratch / "known", "--out", out, "--json"});
  }

  void write_known_bug(const std::string& header = "") const {
    write_file(
        scratch / "known/into-view.lf",
        header +
            "a = array shape=1x8x2x2 layout=aBcd8b\n"
            "whole = array shape=2x8x2x2 layout=aBcd8b\nv = slice whole begin=1 end=2\nsum a a out=v\n");
  }

  test::Scratch scratch;
  std::string out = scratch / "out";
};

TEST_F(CompareCommand, AnUpgradeThatBringsABugFails) {
  write_known_bug();
  const Finished finished = compare("none", "sum-view-output");
  ASSERT_EQ(finished.status, 1) << finished.err;
  const Json comparison = Json::parse(finished.out);
  ASSERT_EQ(comparison["new"].size(), 1);
  EXPECT_EQ(comparison["new"][0]["known_as"], "into-view");
  EXPECT_EQ(comparison["new"][0]["on_old"], "passes");
  EXPECT_TRUE(comparison["fixed"].empty());
  const Finished validated =
      run_process({"/usr/bin/python3", "-m", "jsonschema", "-i", out + "/comparison.json",
                   test::source_path("reports/schema.json")});
  EXPECT_EQ(validated.status, 0) << validated.err;
  const std::string replay = comparison["new"][0]["replay"];
  EXPECT_EQ(run_process({"sh", "-c", replay + " --out " + shell_quoted(scratch / "replayed")}).status, 1);
  EXPECT_THAT(read_file(out + "/comparison.html", 1 << 24), HasSubstr(R"("verdict":"new")"));
}

TEST_F(CompareCommand, AKnownBugIsComparedUnderItsOwnConditions) {
  write_known_bug("# needs: --isa sse41 --threads 2\n");
  const Finished finished = compare("sum-view-output", "none");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const Json fixed = Json::parse(finished.out)["fixed"];
  ASSERT_EQ(fixed.size(), 1);
  EXPECT_EQ(fixed[0]["environment"]["isa"], "sse41");
  EXPECT_EQ(fixed[0]["environment"]["threads"], 2);
}

TEST_F(CompareCommand, EachReleasesFindingsAreReplayedOnTheOther) {
  const Finished fixed = compare("sum-view-output", "none", "sum");
  ASSERT_EQ(fixed.status, 0) << fixed.err;
  EXPECT_EQ(Json::parse(fixed.out)["fixed"].size(), 1);
  fs::remove_all(out);
  const Finished broken = compare("none", "sum-view-output", "sum");
  ASSERT_EQ(broken.status, 1) << broken.err;
  EXPECT_EQ(Json::parse(broken.out)["new"].size(), 1);
}

TEST_F(CompareCommand, AStepThatIsNowRefusedIsNotFixed) {
  write_file(scratch / "known/strided.lf",
             "a = array shape=1x8x2x2 layout=aBcd8b\n"
             "whole = array shape=1x16x2x2 layout=aBcd8b\nv = slice whole axis=1 begin=0 end=16 step=2\nsum "
             "a a out=v\n");
  // This stand-in runs bare primitives, which cannot be told of such a view.
  const std::string refusing = scratch / "refusing";
  write_file(refusing,
             "#!/bin/sh\nfor word; do shift; [ \"$word\" = core ] && word=onednn; set -- \"$@\" \"$word\"; "
             "done\nexec " +
                 shell_quoted(build_with("none")) + " \"$@\"");
  fs::permissions(refusing, fs::perms::owner_all);
  const Finished finished =
      run({"compare", build_with("sum-view-output"), refusing, "--subject", "core", "--ops", "shuffle",
           "--seed", "1", "--known", scratch / "known", "--out", out, "--json"});
  ASSERT_LE(finished.status, 1) << finished.err;
  const Json comparison = Json::parse(finished.out);
  ASSERT_EQ(comparison["skipped"].size(), 1);
  EXPECT_EQ(comparison["skipped"][0]["known_as"], "strided");
  EXPECT_TRUE(comparison["fixed"].empty());
}

TEST_F(CompareCommand, WhatBothCampaignsFindIsStillThereOnce) {
  const Finished finished =
      run({"compare", test::layoutfuzz_program(), test::layoutfuzz_program(), "--subject", "core", "--inject",
           "sum-view-output", "--ops", "sum", "--seed", "1", "--max-findings", "1", "--out", out});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("new: 0\nfixed: 0\nstill there: 1\n"));
}

TEST_F(CompareCommand, ItsCampaignEndsWithIt) {
  // This stand-in's campaign kills `compare`, and then tells how it ends itself.
  const std::string killer = scratch / "killer";
  write_file(killer, "#!/bin/sh\n[ $1 = fuzz ] || exec " + shell_quoted(test::layoutfuzz_program()) + R"( "$@"
trap 'echo terminated >&3; exit' TERM
kill -KILL $PPID
for tenth in $(seq 300); do sleep 0.1; done
echo left running >&3)");
  fs::permissions(killer, fs::perms::owner_all);
  // `cat` ends once no process holds the pipe.
  const Finished finished = run_process({"sh", "-c", "\"$@\" 3>&1 | cat", "sh", test::layoutfuzz_program(),
                                         "compare", killer, killer, "--known", "none", "--out", out});
  EXPECT_EQ(finished.out, "terminated\n") << finished.err;
}

TEST_F(CompareCommand, RefusesWhatIsNoLayoutfuzz) {
  for (const std::string& program : {std::string("true"), scratch / "absent"}) {
    const Finished finished = run({"compare", program, test::layoutfuzz_program(), "--out", out});
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(program + ": not a working layoutfuzz program"));
    EXPECT_THAT(finished.err, HasSubstr(program == "true" ? "no result" : "No such file"));
  }
}

}  // namespace
}  // namespace layoutfuzz::cli
