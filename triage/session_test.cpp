// From a failure to a finding: confirming, filing once, and telling known bugs from new ones.
#include "triage/session.hpp"

#include "fuzz/generate/generate.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

const char* const flips = "x = array shape=2x4\ny = relu x\nz = flip y\nread z";
const char* const flips_s8 = "x = array shape=2x4 dtype=s8\ny = flip x";
const char* const flips_view = "x = array shape=9\nv = slice x begin=0 end=5\ny = flip v";

struct Hunt {
  explicit Hunt(const Setup& setup, const std::vector<KnownBug>& bugs = {})
      : known(bugs, setup), session(setup, store, known) {}

  std::string test(const Program& program, Guard guard = Guard::end) {
    const Outcome outcome = session.run(program, guard);
    if (outcome.failure) session.triage({program, guard, {"", 7, tested}, *outcome.failure});
    ++tested;
    return verdict(outcome);
  }
  std::string test(const char* text, Guard guard = Guard::end) { return test(parse(text), guard); }
  std::vector<Finding> findings() { return store.summary().findings; }

  Scratch out;
  int announced = 0;
  std::uint64_t tested = 0;
  FindingStore store{out.path(), [this](const Finding& /*finding*/) { ++announced; }};
  KnownBugs known;
  Session session;
};

TEST(Session, ConfirmsReducesAndSavesAFailure) {
  Hunt hunt(flawed_with("crash"));
  ASSERT_EQ(hunt.test("x = array shape=2\ny = flip x"), "passes");
  ASSERT_EQ(hunt.test(flips), "crash");
  const std::vector<Finding> saved = findings_in(hunt.out.path());
  ASSERT_EQ(saved.size(), 1);
  const Finding& finding = saved[0];
  EXPECT_EQ(finding.signature, "flawed+crash flip crash");
  EXPECT_EQ(finding.program, "a = array shape=3\nb = flip a\n");
  EXPECT_EQ(finding.original_program, print(parse(flips)));
  EXPECT_EQ(finding.origin.seed, 7);
  EXPECT_EQ(finding.origin.index, 1);
  EXPECT_EQ(finding.reproduced, 3);
  EXPECT_EQ(finding.attempts, 3);
  ASSERT_EQ(finding.trials.size(), 1);
  EXPECT_TRUE(finding.trials[0].result.passes());
}

TEST(Session, FindsTheEarlierProgramThatAFailureNeeds) {
  Hunt hunt(flawed_with("after-cumsum"));
  ASSERT_EQ(hunt.test("x = array shape=5x2\ny = cumsum x"), "passes");
  for (int i = 0; i < 5; ++i) ASSERT_EQ(hunt.test("x = array shape=4\ny = relu x"), "passes");
  ASSERT_EQ(hunt.test(flips), "error");
  const Finding finding = hunt.findings().at(0);
  EXPECT_EQ(finding.reproduced, finding.attempts);
  EXPECT_TRUE(contains(finding.program, "cumsum"));
  EXPECT_LE(parse(finding.program).steps.size(), 4) << finding.program;
  Worker worker(flawed_with("after-cumsum"));
  EXPECT_EQ(verdict(worker, parse(finding.program)), "error");
}

TEST(Session, KeepsAndMarksAFailureThatNeverRepeats) {
  Hunt hunt(flawed_with("not-at-first"));
  ASSERT_EQ(hunt.test(flips), "passes");
  ASSERT_EQ(hunt.test(flips), "error");
  const Finding finding = findings_in(hunt.out.path()).at(0);
  EXPECT_EQ(finding.reproduced, 0);
  EXPECT_EQ(finding.attempts, 3);
  EXPECT_TRUE(finding.signature.ends_with(" unrepeatable")) << finding.signature;
  EXPECT_EQ(finding.program, "x = array shape=2x4\ny = relu x\nz = flip y\n");
}

TEST(Session, CountsAHangThatNeverRepeatsAndFilesNothing) {
  auto setup = flawed_with("hangs-later");
  setup.timeout = 0.3;
  Hunt hunt(setup);
  ASSERT_EQ(hunt.test(flips), "passes");
  ASSERT_EQ(hunt.test(flips), "hang");
  EXPECT_EQ(hunt.store.dismissed(), 1);
  EXPECT_TRUE(hunt.findings().empty());
}

TEST(Session, ComesToTheSameFindingAsItsReplayWhereverTheGuardPagesWere) {
  Hunt campaign(flawed_with("copies-past")), replay(flawed_with("copies-past"));
  ASSERT_EQ(campaign.test(flips, Guard::start), "passes");
  ASSERT_EQ(campaign.test(flips_s8, Guard::start), "out-of-bounds");
  const Finding finding = campaign.findings().at(0);
  EXPECT_EQ(finding.features, Features());
  EXPECT_TRUE(replay.session.replay(parse(finding.program), finding.program, {}).finding);
  EXPECT_EQ(replay.findings().at(0).program, finding.program);
}

TEST(Session, ReplaysPastAKnownBugToTheOtherEnd) {
  Hunt hunt(flawed_with("two-ends"),
            {parse_known("past.lf", std::string("# match: kind=out-of-bounds\n") + flips)});
  EXPECT_TRUE(hunt.session.replay(parse(flips), flips, {}).finding);
  EXPECT_EQ(hunt.findings().size(), 2);
  EXPECT_EQ(hunt.store.new_findings(), 1);
}

TEST(Session, KeepsWhatIsDocumentedApartFromWhatIsNot) {
  const SubjectType bare{.name = "flawed", .offer = {.kernel_identifies_bug = true}};
  auto setup = flawed_with("undocumented");
  setup.subject = &bare;
  Hunt hunt(setup, {parse_known("unlisted.lf", std::string("# match: undocumented\n") + flips_s8)});
  ASSERT_EQ(hunt.test(flips_s8), "crash");
  EXPECT_EQ(hunt.findings().at(0).features, (Features{"in0:s8", "out:s8", "undocumented"}));
  EXPECT_EQ(hunt.store.new_findings(), 0);
  ASSERT_EQ(hunt.test(flips_view), "crash");
  EXPECT_EQ(hunt.store.new_findings(), 1);

  const Failing listed(parse(flips_s8), {.step = 1}),
      unlisted(parse(flips_s8), {.step = 1, .undocumented = "s8"});
  EXPECT_FALSE(fails_alike(unlisted, listed, true));
  EXPECT_TRUE(fails_alike(listed, unlisted, true));
  FindingStore store({});
  store.record(finding_of({}, {unlisted, Guard::end, 1, 1}), &unlisted);
  EXPECT_TRUE(store.count_duplicate(unlisted, true));
  EXPECT_FALSE(store.count_duplicate(listed, true));
}

TEST(FindingStore, FilesOneBugOnceAndCountsEveryFailure) {
  Hunt hunt(flawed_with("throw"));
  Index failures = 0;
  for (std::uint64_t index = 0; index < 30; ++index)
    failures += hunt.test(generate({{"flip"}}, 1, index)) != "passes" ? 1 : 0;
  const Summary summary = hunt.store.summary();
  EXPECT_EQ(summary.tally.programs, 30);
  EXPECT_GT(failures, 10);
  EXPECT_EQ(hunt.announced, 1);
  const std::vector<Finding> saved = findings_in(hunt.out.path());
  ASSERT_EQ(saved.size(), 1);
  EXPECT_EQ(saved[0].count, failures);
}

TEST(FindingStore, KeepsTwoKindsOfFailureApart) {
  Hunt hunt(flawed_with("two-kinds"));
  EXPECT_EQ(hunt.test(flips), "crash");
  EXPECT_EQ(hunt.test(flips_s8), "error");
  EXPECT_EQ(hunt.store.new_findings(), 2);
}

TEST(FindingStore, AbsorbsOnlyWhatAPrecedentExplainsAndLooksAgainNowAndThen) {
  const auto failing = [](const char* text, const char* kernel) {
    const Program program = parse(text);
    return Failing(program, {FindingKind::error, static_cast<int>(program.steps.size()) - 1, kernel});
  };
  FindingStore store({});
  const Failing first = failing(flips_s8, "jit:avx2");
  EXPECT_FALSE(store.count_duplicate(first, true));
  store.record({.signature = "first", .features = {"in0:s8"}, .reproduced = 3}, &first);
  EXPECT_FALSE(store.count_duplicate(failing(flips_view, "jit:avx2"), true));
  EXPECT_FALSE(store.count_duplicate(failing(flips_s8, "ref:any"), true));
  EXPECT_TRUE(store.count_duplicate(failing(flips_s8, "ref:any"), false));
  EXPECT_TRUE(store.count_duplicate(failing(flips_s8, "jit:avx512_core"), true));
  int duplicates = 0;
  for (int i = 0; i < 100; ++i) duplicates += store.count_duplicate(first, true) ? 1 : 0;
  EXPECT_GT(duplicates, 90);
  EXPECT_LT(duplicates, 100);
  EXPECT_EQ(store.summary().findings.at(0).count, 3 + duplicates);
}

TEST(FindingStore, ResumesWithItsCounts) {
  Hunt earlier(flawed_with("throw")), later(flawed_with("throw"));
  earlier.test(flips);
  later.store.resume(earlier.store.summary());
  later.test(flips);
  EXPECT_EQ(later.announced, 0);
  EXPECT_EQ(later.store.summary().tally.programs, 2);
  EXPECT_EQ(later.findings().at(0).count, 2);
}

TEST(FindingStore, AFeatureThatReducingReplacedIsStillNeeded) {
  const auto flip_of = [](const std::string& keys) {
    return Failing(parse("x = array shape=2x8 " + keys + "\ny = flip x dtype=f32"),
                   {.step = 1, .kernel = "one"});
  };
  FindingStore store({});
  const Failing reduced = flip_of("dtype=s8"), origin = flip_of("dtype=u8 layout=ba");
  store.record({.signature = "bytes", .features = features_of(reduced.program, 1), .reproduced = 1}, &origin);
  EXPECT_TRUE(store.count_duplicate(flip_of("dtype=u8"), true));
  EXPECT_FALSE(store.count_duplicate(flip_of("layout=ba"), true));
}

TEST(KnownBugs, DoNotHideAnotherBugInTheSameKernel) {
  for (const std::string header :
       {"", "# match: op=flip kernel=flawed in0:s8\n", "# match: op=flip\n# trigger: in0:s8\n"}) {
    SCOPED_TRACE(header);
    Hunt hunt(flawed_with("two-causes"), {parse_known("bytes.lf", header + flips_s8)});
    ASSERT_EQ(hunt.test("x = array shape=5x3x2 dtype=s8 layout=cab\ny = flip x axis=1"), "error");
    EXPECT_EQ(hunt.findings().at(0).known_as, "bytes");
    EXPECT_EQ(hunt.store.new_findings(), 0);
    ASSERT_EQ(hunt.test(flips_view), "error");
    EXPECT_EQ(hunt.store.new_findings(), 1);
    EXPECT_EQ(hunt.findings().size(), 2);
  }
}

const std::string bytes_bug = std::string("# match: op=flip\n# trigger: in0:s8\n") + flips_s8;

TEST(KnownBugs, ExplainNothingWhileTheirControlFails) {
  Hunt hunt(flawed_with("throw"), {parse_known("bytes.lf", bytes_bug)});
  ASSERT_EQ(hunt.test(flips_s8), "error");
  EXPECT_EQ(hunt.store.new_findings(), 1);
}

TEST(KnownBugs, ExplainAStepWithTwoBugsOnlyIfBothAreListed) {
  const char* both = "x = array shape=9 dtype=s8\nv = slice x begin=0 end=5\ny = flip v";
  std::vector<KnownBug> bugs{parse_known("bytes.lf", bytes_bug)};
  Hunt one_listed(flawed_with("two-causes"), bugs);
  ASSERT_EQ(one_listed.test(both), "error");
  ASSERT_EQ(one_listed.store.new_findings(), 1);
  EXPECT_EQ(one_listed.findings().at(0).features, Features{"in0:view"});

  bugs.push_back(
      parse_known("views.lf", std::string("# match: op=flip\n# trigger: in0:view\n") + flips_view));
  Hunt both_listed(flawed_with("two-causes"), bugs);
  ASSERT_EQ(both_listed.test(both), "error");
  EXPECT_EQ(both_listed.store.new_findings(), 0);
}

TEST(KnownBugs, AreNewsInAReleaseThatHadMendedThem) {
  const KnownBug bug{.releases = {"2.0.0", "3.0.0"}, .passes_on = {"1.0.0", "4.0.0"}};
  for (const auto& [release, is_mended] : {std::pair{"0.9.0", false},
                                           {"1.5.0", false},
                                           {"3.0.0", false},
                                           {"3.9.0", false},
                                           {"4.0.0", true},
                                           {"4.10.0", true}})
    EXPECT_EQ(is_mended_in(bug, {.onednn = release}), is_mended) << release;
}

TEST(KnownBugs, ExplainNothingOnceTheirProgramPasses) {
  const auto fixed = [](const std::string& name, const std::string& releases) {
    return parse_known(name, "# match: op=flip\n# fails on: " + releases + "\nx = array shape=2\ny = flip x");
  };
  Hunt hunt(flawed_with("throw"),
            {fixed("old", "1.2.0"), fixed("recent", "1.2.0 1.10.0"),
             parse_known("other", "# match: op=relu\n# fails on: 1.2.0\n" + std::string(flips))});
  hunt.test(flips);
  EXPECT_EQ(hunt.store.new_findings(), 1);
  using Names = std::vector<std::string>;
  EXPECT_EQ(hunt.known.no_longer_failing("1.2.0"), (Names{"old", "recent"}));
  EXPECT_EQ(hunt.known.no_longer_failing("1.5.0"), Names());
  EXPECT_EQ(hunt.known.no_longer_failing("1.11.0"), Names{"recent"});
}

TEST(KnownBugs, AreAliveIfTheirProgramFailsUnderOtherConditionsThanTheyName) {
  auto setup = flawed_with("on-threads");
  setup.threads = 3;
  for (const std::string header : {"", "# match: op=flip\n"}) {
    Hunt hunt(setup, {parse_known("threads.lf", header + "# fails on: 1.2.0\n" + flips)});
    ASSERT_EQ(hunt.test(flips), "error");
    EXPECT_EQ(hunt.store.new_findings(), 0) << header;
  }
}

TEST(KnownBugs, AreNotCalledFixedUnlessTheirProgramWasTried) {
  const auto entry = [](const std::string& name, const std::string& header, const std::string& step) {
    return parse_known(name, "# fails on: 1.2.0\n" + header + "\nx = array shape=4\n" + step);
  };
  const SubjectType bare{.name = "onednn", .offer = {.kernel_identifies_bug = true}};
  KnownBugs known(
      {entry("tried", "# match: kernel=none\n# match: kernel=?* kind=value", "y = relu x"),
       entry("other-kernel", "# match: kernel=none", "y = relu x"),
       entry("excluded-kernel", "# match: !kernel=*", "y = relu x"), entry("skipped", "", "y = cumsum x"),
       entry("other-cpu", "# cpu: sse2 no_such_flag", "y = relu x"),
       entry("this-cpu", "# cpu: sse2", "y = relu x")},
      {.subject = &bare, .executable = layoutfuzz_program()});
  EXPECT_EQ(known.no_longer_failing("1.2.0"), (std::vector<std::string>{"tried", "this-cpu"}));
}

TEST(KnownBugs, BelongToTheirSubject) {
  Hunt hunt(flawed_with("throw"), {parse_known("theirs", "# subject: onednn\n" + std::string(flips))});
  hunt.test(flips);
  EXPECT_EQ(hunt.store.new_findings(), 1);
}

TEST(KnownBugs, MatchByPatternsAlternativesAndNegation) {
  const Program program = parse("a = array shape=1x2 dtype=u8\nb = sub a a layout=Ab8a");
  const Features words = words_of_failure({program, {.step = 1, .kernel = "jit:uni"}}, "avx2", 1);
  EXPECT_TRUE(
      all_hold({"op=sub", "family=binary", "kind=value", "kind=stray", "kernel=jit*", "in?:u8"}, words));
  EXPECT_TRUE(all_hold({"in0:s8|in0:u8", "!overlap", "in0=1x*", "isa=avx2"}, words));
  EXPECT_FALSE(all_hold({"op=sub", "kind=crash"}, words));
  EXPECT_FALSE(all_hold({"!out:padded|out:blocked"}, words));
  EXPECT_FALSE(all_hold({"kernel=jit"}, words));
}

TEST(KnownBugs, AreReadFromComments) {
  const KnownBug bug =
      parse_known("some/where/name.lf",
                  "# What: goes wrong.\n# fails on: 2.6.3 3.1.0\n# needs: --isa avx2 --threads 2\n"
                  "# match: op=flip !overlap\n# match: op=relu\nx = array shape=1");
  EXPECT_EQ(bug.name, "name");
  EXPECT_EQ(bug.title, "What: goes wrong.");
  EXPECT_EQ(bug.releases, (std::vector<std::string>{"2.6.3", "3.1.0"}));
  EXPECT_EQ(bug.isa, "avx2");
  EXPECT_EQ(bug.threads, 2);
  EXPECT_EQ(bug.matches, (std::vector<std::vector<std::string>>{{"op=flip", "!overlap"}, {"op=relu"}}));
  EXPECT_THROW(parse_known("bad.lf", "# needs: --isa mmx\nx = array shape=1"), BadInput);
}

TEST(KnownBugs, AHeaderNamesArchitecturesOrProcessors) {
  const auto architectures = [](const std::string& header) {
    return parse_known("bug.lf", header + "\nx = array shape=1").architectures;
  };
  using Names = std::vector<std::string>;
  EXPECT_EQ(architectures("# cpu: avx512vbmi"), Names{"x64"});
  EXPECT_EQ(architectures("# cpu: Graviton2 a64fx"), Names{"aarch64"});
  EXPECT_EQ(architectures("# architectures: x64 AArch64\n# cpu: a64fx"), (Names{"x64", "aarch64"}));
  EXPECT_THROW(architectures("# architectures: arm"), BadInput);
}

}  // namespace
}  // namespace layoutfuzz::test
