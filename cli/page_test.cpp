// The page, as headless Chromium shows it.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "harness/support/process.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/files.hpp"
#include "triage/store/json.hpp"
#include "triage/test_support.hpp"

namespace layoutfuzz::cli {
namespace {

using testing::HasSubstr;

// Around a test's script, which says what it sees. The page ends up as those words alone.
constexpr const char* driver = R"(<script>
  const said = [];
  const say = (...words) => said.push(words.join(" "));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (selector) => all(selector).map((node) => node.textContent).join("|");
  const enter = (id, value) => Object.assign(document.getElementById(id), {{value}}).dispatchEvent(new Event("input"));
  try {{ {} }} catch (error) {{ say(error); }}
  document.documentElement.replaceChildren(Object.assign(document.createElement("xmp"), {{textContent: said.join("\n")}}));
</script>)";

class Page : public testing::Test {
 protected:
  void SetUp() override {
    if (run_process({"sh", "-c", "command -v chromium"}).status != 0)
      GTEST_SKIP() << "chromium is not on PATH";
  }

  std::string page_of(const std::string& folder, int status = 1) const {
    const Finished finished =
        run_process({test::layoutfuzz_program(), "report", folder, "--html", scratch / "page.html"});
    EXPECT_EQ(finished.status, status) << finished.err;
    return read_file(scratch / "page.html", 1 << 28);
  }

  std::string seen(const std::string& html, const std::string& script) const {
    write_file(scratch / "driven.html", html + fmt::format(fmt::runtime(driver), script));
    std::vector<std::string> command{"chromium",
                                     "--headless",
                                     "--disable-gpu",
                                     "--disable-quic",
                                     "--no-first-run",
                                     "--disable-background-networking",
                                     "--disable-component-update",
                                     "--disable-sync",
                                     "--user-data-dir=" + scratch / "profile",
                                     "--dump-dom",
                                     "file://" + scratch / "driven.html"};
    if (geteuid() == 0) command.emplace_back("--no-sandbox");
    const Finished finished = run_process(command);
    const std::size_t start = finished.out.find("<xmp>"), end = finished.out.rfind("</xmp>");
    return end == std::string::npos ? finished.err : finished.out.substr(start + 5, end - start - 5);
  }

  test::Scratch scratch;
};

TEST_F(Page, OfAnAuditOpensWithItsVerdictAndKeepsALogsTextAsText) {
  write_file(scratch / "model.log",
             "--eltwise 2x3\nonednn_verbose,exec,cpu,</script><img src=x>,jit,undef,,,,2x3,0.1\n");
  run_process({test::layoutfuzz_program(), "audit", scratch / "model.log", "--out", scratch / "out"});
  EXPECT_EQ(
      seen(
          read_file(scratch / "out/report.html", 1 << 24),
          R"js(say(text("h1").split(", on oneDNN")[0], all("img").length); say(text("#workload td:nth-child(4)"),
text("#workload td div")); say(text("#figures div").startsWith("problems2|checked1|failed0"), text("#next code"));)js"),
      "Nothing wrong was found, but not all of your model was checked (1 of 2 problems checked) 0\n"
      "not checked|passes the language has no primitive </script><img src=x>\ntrue --baseline");
}

TEST_F(Page, ShowsAndFiltersTenThousandFindings) {
  // The findings are edited as text, since this program's own JSON is not optimized.
  std::array<std::string, 4> forms;
  for (int form = 0; form < 4; ++form) {
    Finding finding = test::sample_finding("bug-#####");
    finding.failure.undocumented.clear();
    if (form % 2 == 1) finding.known_as = "a-bug";
    if (form / 2 == 1) finding.failure.kind = FindingKind::crash;
    forms[form] = to_text(finding);
  }
  std::string findings;
  for (int i = 0; i < 10'000; ++i) {
    std::string text = forms[(i % 4 == 0 ? 1 : 0) + (i % 10 == 0 ? 2 : 0)];
    findings += (i == 0 ? "" : ",") + text.replace(text.find("#####"), 5, fmt::format("{:05}", i));
  }
  Summary summary = test::sample_summary({});
  std::string old_summary = to_text(summary);
  write_file(scratch / "runs/old/summary.json", old_summary.insert(old_summary.find("[]") + 1, findings));
  write_file(scratch / "runs/old/timeline.json",
             R"({"format": 1, "points": [{"seconds": 2, "programs": 100, "kernels": 1, "findings": 9}]})");
  summary.environment.onednn = "3.13.4";
  write_file(scratch / "runs/new/summary.json", to_text(summary));
  EXPECT_EQ(seen(page_of(scratch / "runs"), R"js(
    say(text("h1"), text("#matched"), all(".finding").length, text(".finding[open] .signature"));
    say(text(".failing"), all(".map i").map((cell) => cell.className ? "x" : ".").join(""), all(".map .wrong")[2].title);
    say(text(".columns > :last-child td"));
    say(text("#next pre"), text("#findings .copyable pre").split("|").slice(0, 2).join("|"));
    say(findingBody({...findings[0], reproducer: "int main();"}).querySelector("details pre").textContent);
    for (const [subject, onednn] of [["torch-strided", "torch-2"], ["tiny", ""]]) {
      const body = findingBody({...findings[0], subject, environment: {onednn, isa: "", threads: 1}});
      const parts = [...body.querySelectorAll(":scope > h3 + p, :scope > .copyable pre")];
      say(parts.map((node) => node.textContent).join("|"));
    }
    say(all(".heat td:not(.hole)").map((cell) => cell.title), all(".hole").length > 500, text(".kernels p"));
    say(all("#charts svg").length, all("#charts polyline").length, text("#releases th"));
    all("#more")[0].click();
    say(all(".finding").length);
    enter("filter", "BUG-0999");
    say(text("#matched"), text(".badge"));
    enter("filter", "bug-099 -crash");
    say(text("#matched"));
    enter("status", "known");
    say(text("#matched"), all("#more")[0].hidden);
    enter("filter", "bug-09996");
    say(text("#releases td"));
    enter("filter", "absent");
    say(text("#matched"), all(".finding").length);)js"),
            "Failed: 7,500 new findings 10,000 of 10,000 100 bug-00001\n"
            "y = add x x layout=ba .x.x.x [1,2]\n"
            "[0,1]|0.1|NaN|0.25|[1,0]|Infinity|-Infinity|Infinity|[1,2]|0.1|-7|0\n"
            "layoutfuzz repro elsewhere/finding.json --as cpp "
            "layoutfuzz replay elsewhere/finding.json|layoutfuzz repro elsewhere/finding.json --as cpp\n"
            "int main();\n"
            "torch-2, 1 thread. Failed in 2 of 3 fresh processes.|"
            "layoutfuzz replay elsewhere/finding.json|layoutfuzz repro elsewhere/finding.json --as python\n"
            "1 thread. Failed in 2 of 3 fresh processes.|layoutfuzz replay elsewhere/finding.json\n"
            "add on plain: 120 operands,add on blocked: 12 operands true jit:avx260\n"
            "3 3 finding|3.12.1|3.13.4\n"
            "200\n"
            "10 of 10,000 new|new|new|new|new|new|new|new|known|known\n"
            "90 of 10,000\n"
            "20 of 10,000 true\n"
            "bug-09996|4|-\n"
            "0 of 10,000 0");
}

TEST_F(Page, DoesNotCallAnOpenResultClean) {
  Finding mild = test::sample_finding();
  mild.known_as = "a-bug";
  mild.failure.kind = FindingKind::range;
  write_file(scratch / "run/summary.json", to_text(test::sample_summary({mild})));
  write_file(scratch / "run/pending/a.json", to_text(mild));
  EXPECT_EQ(
      seen(page_of(scratch / "run", 4), R"js(
    say(text("h1.warn"), all("#doubts li").length, text("#figures div").includes("elements left out13"));
    say(text(".badge"), text(".note"));)js"),
      "Incomplete: nothing wrong was found, but not all that you asked for was checked 1 true\n"
      "known|mild|undocumented Mild: the value is within its error bound, but outside the function's range.|"
      "Outside oneDNN's documented table: u8 with bf16");
}

TEST_F(Page, TellsOfKnownBugsTheWorstFirstAndHasNoHolesForOperatorsThatWereLeftOut) {
  std::vector<Finding> findings{test::sample_finding("a-rare"), test::sample_finding("b-common")};
  for (Finding& finding : findings) {
    finding.known_as = finding.signature;
    finding.listing = {"It is <i>wrong</i>.",
                       {"2.6.3", "3.13.4"},
                       {finding.known_as == "a-rare" ? Reach::corner : Reach::plain}};
  }
  Summary summary = test::sample_summary(findings);
  summary.ops = {"add", "sub"};
  summary.tally.runners_up = {"binary ref:any"};
  write_file(scratch / "run/summary.json", to_text(summary));
  EXPECT_EQ(seen(page_of(scratch / "run", 0), R"js(
    say(all(".signature")[0].textContent, all(".badge")[1].textContent);
    say(text(".heat thead span"), text(".unreached p"), text(".legend li"));
    say(report.array_kinds.every((kind) => arrayKinds[kind]));)js"),
            "It is <i>wrong</i>.b-common, in 2.6.3, 3.13.4 wrong result on plain arrays\nadd|sub binary "
            "ref:any all runs\n"
            "true");
}

TEST_F(Page, MarkupInACommentOrAFileNameStaysText) {
  const std::string comment = "# </script><b id=made>bold</b> <!--<script> &amp; {{data}}";
  const std::string name = "<b id=made>\"it's\".lf", out = scratch / "<b id=made>";
  write_file(scratch / name,
             comment +
                 "\na = array shape=1x8x2x2 layout=aBcd8b\n"
                 "whole = array shape=2x8x2x2 layout=aBcd8b\nv = slice whole begin=1 end=2\nsum a a out=v\n");
  const std::string program = test::layoutfuzz_program();
  ASSERT_EQ(
      run_process({program, "replay", scratch / name, "--inject", "sum-view-output", "--out", out}).status,
      1);
  const std::string shown =
      seen(page_of(out), R"(say("made", all("#made").length, all("script").length, text("main"));)");
  EXPECT_THAT(shown, testing::StartsWith("made 0 3 "));
  for (const std::string& text : {comment, name, out}) EXPECT_THAT(shown, HasSubstr(text));
}

}  // namespace
}  // namespace layoutfuzz::cli
