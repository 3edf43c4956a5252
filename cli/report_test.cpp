#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"
#include "triage/store/files.hpp"
#include "triage/store/json.hpp"
#include "triage/test_support.hpp"

namespace layoutfuzz::cli {
namespace {

using testing::HasSubstr;

class ReportCommand : public testing::Test {
 protected:
  static Finished run(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), test::layoutfuzz_program());
    return run_process(arguments);
  }

  // Debian installs the validator for the system's Python, which may not be the first on PATH.
  Finished validate(const std::vector<std::string>& documents) const {
    std::vector<std::string> command{"/usr/bin/python3", "-m", "jsonschema",
                                     test::source_path("reports/schema.json")};
    for (const std::string& document : documents) {
      command.insert(command.end(), {"-i", scratch / std::to_string(command.size())});
      write_file(command.back(), document);
    }
    return run_process(command);
  }

  test::Scratch scratch;
  std::string out = scratch / "out";
};

TEST_F(ReportCommand, RealOutputFitsTheSchema) {
  const Finished checked = run({"check", "--inject", "sum-view-output", "--ops", "sum", "--seed", "1",
                                "--max-findings", "1", "--out", out, "--json"});
  ASSERT_EQ(checked.status, 1) << checked.err;
  const Finished reported = run({"report", out, out, "--json"});
  EXPECT_EQ(reported.status, 1) << reported.err;
  const Json summary = Json::parse(checked.out), report = Json::parse(reported.out);
  EXPECT_EQ(report["programs"], summary["programs"]);
  EXPECT_EQ(report["findings"].size(), 1);
  const Finished validated =
      validate({checked.out, reported.out, read_file(inputs_under(out + "/findings")[0], 1 << 20),
                to_text(test::sample_finding())});
  EXPECT_EQ(validated.status, 0) << validated.err;
}

TEST_F(ReportCommand, TheSchemaRefusesBrokenDocuments) {
  const std::vector<std::pair<Json, std::string>> cases{
      {{{"op", "remove"}, {"path", "/programs"}}, "'programs' is a required property"},
      {{{"op", "remove"}, {"path", "/findings/0/signature"}}, "'signature' is a required property"},
      {{{"op", "replace"}, {"path", "/findings/0/kind"}, {"value", "odd"}}, "'odd' is not one of"},
      {{{"op", "replace"}, {"path", "/findings/0/step"}, {"value", 0}}, "0 is less than the minimum"},
      {{{"op", "replace"}, {"path", "/findings/0/elements/0/actual"}, {"value", "nan"}},
       "'nan' is not valid"},
  };
  std::vector<std::string> documents(cases.size());
  for (std::size_t i = 0; i < cases.size(); ++i)
    documents[i] = Json(test::sample_summary()).patch(Json::array({cases[i].first})).dump();
  const Finished validated = validate(documents);
  EXPECT_EQ(validated.status, 1);
  for (const auto& broken : cases) EXPECT_THAT(validated.err, HasSubstr(broken.second));
}

TEST_F(ReportCommand, OnlyANewFindingFailsTheReport) {
  Finding known = test::sample_finding();
  known.known_as = "a-bug";
  save_finding(out, known);
  EXPECT_EQ(run({"report", out}).status, 4) << "a run that left no summary";
  write_file(out + "/summary.json", to_text(test::sample_summary({known})));
  EXPECT_EQ(run({"report", out}).status, 0);
  save_finding(out, test::sample_finding("another"));
  const Finished finished = run({"report", out});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, HasSubstr("findings: 1 new, 1 known"));
}

TEST_F(ReportCommand, NoResultIsNoPass) {
  write_file(out + "/campaign.json", R"({"format": 1})");
  const Finished finished = run({"report", out});
  EXPECT_EQ(finished.status, 4);
  EXPECT_THAT(finished.out, HasSubstr("it left no summary"));
}

TEST_F(ReportCommand, MarkupStaysTextInJunit) {
  const std::string markup = "\"/><b a='&amp;'>]]><!--";
  Finding finding = test::sample_finding(markup), known = test::sample_finding("known");
  finding.origin.file = markup + "\x01\uFFFF";
  known.known_as = markup;
  for (const Finding& one : {finding, known}) save_finding(out + "/<i>\xff", one);
  const std::string xml = scratch / "report.xml";
  ASSERT_EQ(run({"report", out, "--junit", xml}).status, 1);
  const Finished parsed = run_process(
      {"/usr/bin/python3", "-c",
       "import json, sys, xml.etree.ElementTree as tree\n"
       "print(json.dumps([dict(x.attrib, tag=x.tag, text=x.text) for x in tree.parse(sys.argv[1]).iter()]))",
       xml});
  ASSERT_EQ(parsed.status, 0) << parsed.err;
  const Json nodes = Json::parse(parsed.out);
  std::string tags;
  for (const Json& node : nodes) tags += node["tag"].get<std::string>() + " ";
  ASSERT_EQ(tags, "testsuites testsuite testcase failure testcase skipped testcase error system-out ");
  EXPECT_EQ(nodes[1]["tests"], "3");
  EXPECT_EQ(nodes[1]["failures"], "1");
  EXPECT_EQ(nodes[2]["name"], markup);
  EXPECT_THAT(nodes[3]["text"].get<std::string>(), HasSubstr("from: " + markup + "\uFFFD\uFFFD\n"));
  EXPECT_EQ(nodes[5]["message"], "known bug " + markup);
  EXPECT_EQ(nodes[6]["name"], out + "/<i>\uFFFD");
}

TEST_F(ReportCommand, FoldersOfFormat1StillOpen) {
  const fs::path kept = test::source_path("corpus/formats/1");
  const Finished reported = run({"report", kept / "campaign", "--html", scratch / "page.html", "--json"});
  ASSERT_EQ(reported.status, 1) << reported.err;
  const Json report = Json::parse(reported.out);
  EXPECT_GT(report["programs"], 0);
  EXPECT_EQ(report["findings"][0]["op"], "sum");
  EXPECT_THAT(read_file(scratch / "page.html", 1 << 24), HasSubstr(R"("timeline":[{"seconds")"));

  const Finished replayed = run({"replay", kept / "finding", "--out", scratch / "replayed"});
  EXPECT_EQ(replayed.status, 1) << replayed.err;
  EXPECT_THAT(replayed.out, HasSubstr("in sum on core"));
}

TEST_F(ReportCommand, FoldersOfLaterReleasesOpenWhole) {
  for (const char* name : {"2/campaign", "2/audit", "3/campaign", "3/audit"}) {
    const fs::path folder = test::source_path("corpus/formats") / fs::path(name);
    const Finished reported = run({"report", folder, "--html", scratch / "page.html", "--json"});
    ASSERT_EQ(reported.status, 1) << reported.err;
    // Every stored value comes out again, but for the command that names the folder where it was.
    const Json report = Json::parse(reported.out).flatten();
    const Json stored = Json::parse(read_file(folder / "summary.json", 1 << 20)).flatten();
    for (const auto& [path, value] : stored.items()) {
      if (path.ends_with("/replay") || path.starts_with("/ops/")) continue;
      EXPECT_EQ(report.value(path, Json("absent")), value) << path;
    }
  }
  EXPECT_EQ(
      run({"replay", test::source_path("corpus/formats/3/campaign/findings"), "--out", scratch / "graph"})
          .status,
      1);
  const fs::path kept = test::source_path("corpus/formats/2");
  EXPECT_EQ(run({"report", kept / "audit", "--baseline", kept / "audit"}).status, 0);
  const Finished replayed = run({"replay", kept / "finding", "--out", scratch / "replayed"});
  EXPECT_EQ(replayed.status, 1) << replayed.err;
  EXPECT_THAT(replayed.out, HasSubstr("in copy on core"));

  fs::copy(kept / "audit", out, fs::copy_options::recursive);
  EXPECT_EQ(run({"check", "--programs", "20", "--seed", "1", "--ops", "flip", "--out", out}).status, 0);
  EXPECT_EQ(run({"report", out}).status, 1);
}

TEST_F(ReportCommand, ACampaignOfFormat1Resumes) {
  fs::copy(test::source_path("corpus/formats/1/campaign"), out, fs::copy_options::recursive);
  // A campaign belongs to one release of oneDNN, so the copy is given this build's.
  const Json release =
      Json::parse(run({"check", "--programs", "5", "--seed", "1", "--out", scratch / "probe", "--json"}).out)
          .at("environment")
          .at("onednn");
  Json state = Json::parse(read_file(out + "/campaign.json", 1 << 20));
  Json before = Json::parse(read_file(out + "/summary.json", 1 << 20));
  state["onednn"] = before["environment"]["onednn"] = release;
  write_file(out + "/campaign.json", state.dump());
  write_file(out + "/summary.json", before.dump());
  const Finished resumed =
      run({"fuzz", "--inject", "sum-view-output", "--ops", "flip", "--time", "0.3", "--out", out, "--json"});
  ASSERT_LE(resumed.status, 1) << resumed.err;
  const Json after = Json::parse(resumed.out);
  EXPECT_GE(after["programs"], before["programs"]);
  EXPECT_EQ(after["seed"], state["seed"]);
}

TEST_F(ReportCommand, ThePageHoldsTheReproducerOfABareFinding) {
  if (!test::is_listed_here("binary-int8-output-layout")) GTEST_SKIP() << "its bug is not listed here";
  ASSERT_EQ(run({"replay", test::source_path("corpus/known/binary-int8-output-layout.lf"), "--subject",
                 "onednn", "--known", "none", "--out", out})
                .status,
            1);
  ASSERT_EQ(run({"report", out, "--html", scratch / "page.html"}).status, 1);
  EXPECT_THAT(read_file(scratch / "page.html", 1 << 24),
              testing::ContainsRegex(R"("reproducer":".*int main)"));
}

}  // namespace
}  // namespace layoutfuzz::cli
