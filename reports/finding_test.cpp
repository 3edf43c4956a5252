#include <gmock/gmock.h>

#include "reports/terminal.hpp"
#include "triage/test_support.hpp"
#include "triage/verdict.hpp"

namespace layoutfuzz {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;

TEST(Signature, IsOneForAPostOpOperandsTypeInAnyOperator) {
  const auto signature = [](const std::string& op, const Features& features) {
    return signature_of(
        {.subject = "onednn", .op = op, .failure = {.kernel = op}, .features = features, .reproduced = 3},
        true);
  };
  EXPECT_EQ(signature("matmul", {"post:f16", "post=binary"}), "onednn post-op post:f16");
  EXPECT_EQ(signature("conv", {"in0:permuted", "post:f16", "post=binary"}), "onednn post-op post:f16");
  EXPECT_NE(signature("conv", {"in0:f16", "post:f16"}), signature("matmul", {"in0:f16", "post:f16"}));
}

TEST(Signature, HoldsNoSizeMessageOrInstructionSet) {
  const Finding finding = test::sample_finding();
  Finding elsewhere = finding;
  elsewhere.op = "mul";
  elsewhere.failure = {.kind = finding.failure.kind, .kernel = "jit:avx512_core", .message = "at 0x7f00"};
  elsewhere.environment = {"2.6.3", "avx512_core", 8, "Another CPU"};
  EXPECT_EQ(signature_of(finding, true), "onednn+some-fault binary bystander jit:isa out:permuted");
  EXPECT_EQ(signature_of(elsewhere, true), signature_of(finding, true));
  EXPECT_EQ(portable_kernel("jit_1x1:avx2+jit:sse41"), "jit_1x1:isa+jit:isa");
}

TEST(Signature, IsShorterWhereDetailsWouldSplitOneBug) {
  Finding finding = test::sample_finding();
  finding.fault.clear();
  EXPECT_EQ(signature_of(finding, false), "onednn binary bystander");
  finding.reproduced = 0;
  EXPECT_EQ(signature_of(finding, true), "onednn binary bystander unrepeatable");
  finding.known_as = "a-bug";
  EXPECT_EQ(signature_of(finding, true), "onednn known a-bug");
}

TEST(Finding, IsRepeatedWithoutACapWhereTheCapWouldRuleOutItsKernel) {
  const auto cap = [](const char* isa, const char* kernel) {
    return Finding{.failure = {.kernel = kernel}, .environment = {.isa = isa}}.cap();
  };
  EXPECT_EQ(cap("avx512_core_bf16", "brg_conv_fwd:avx2_vnni"), "");
  EXPECT_EQ(cap("avx512_core_bf16", "jit:avx2"), "avx512_core_bf16");
  EXPECT_EQ(cap("avx512_core_amx", "brg_conv_fwd:avx2_vnni"), "avx512_core_amx");
  EXPECT_EQ(cap("avx2_vnni", "brg_conv_fwd:avx2_vnni"), "avx2_vnni");
}

TEST(Signature, GivesASafeFolderOfItsOwn) {
  EXPECT_THAT(folder_name("../a b/<c>"), MatchesRegex("---a-b--c--[0-9a-f]{8,16}"));
  EXPECT_NE(folder_name(std::string(300, 'a') + "b"), folder_name(std::string(300, 'a') + "c"));
  EXPECT_LT(folder_name(std::string(300, 'a')).size(), 100);
}

TEST(ShellQuoted, KeepsAWordWhole) {
  EXPECT_EQ(shell_quoted("out/a-1.json"), "out/a-1.json");
  EXPECT_EQ(shell_quoted(""), "''");
  EXPECT_EQ(shell_quoted("it's $x"), R"('it'\''s $x')");
}

TEST(Terminal, DoesNotCountTheLinesOfAGraphAsSteps) {
  Finding finding = test::sample_finding();
  finding.program = "x = array shape=2\ngraph g a\n  b = abs a\n  return b\ny = call g x\nread y\n";
  EXPECT_THAT(describe(finding), HasSubstr("      return b\n  > y = call g x\n    read y\n"));
}

TEST(Terminal, MarksTheFailingLineAndShowsExpectedBesideActual) {
  const std::string text = describe(test::sample_finding());
  EXPECT_THAT(text, HasSubstr("    x = array shape=2x3\n  > y = add x x layout=ba\n    read y\n"));
  EXPECT_THAT(text, ContainsRegex(R"(\[0,1\] +0\.1 +nan +0\.25)"));
  EXPECT_THAT(text, ContainsRegex(R"(\[1,0\] +inf +-inf)"));
  EXPECT_THAT(text, HasSubstr("passes with ONEDNN_MAX_CPU_ISA=SSE41"));
  EXPECT_THAT(text, HasSubstr("replay: layoutfuzz replay elsewhere/finding.json"));
}

TEST(Terminal, ShowsEveryDigitOfAnInteger) {
  Finding finding = test::sample_finding();
  finding.failure.elements.at(0).actual = -0x1p31;
  EXPECT_THAT(describe(finding), HasSubstr("-2147483648"));
}

TEST(Terminal, CountsFreshProcessesOnlyIfThereWereAny) {
  Finding finding = test::sample_finding();
  EXPECT_THAT(describe(finding), HasSubstr("2 threads; failed in 2 of 3 fresh processes\n"));
  finding.reproduced = finding.attempts = 0;
  EXPECT_THAT(describe(finding), HasSubstr("2 threads\n"));
}

TEST(Terminal, SaysWhatARunChecked) {
  const std::string text = describe(test::sample_summary());
  for (const char* part :
       {"100 programs, 900 steps (11 skipped)", "blocked 6, plain 60", "old-bug no longer reproduces",
        "findings: 1 new, 0 known", "4 x onednn binary value"})
    EXPECT_THAT(text, HasSubstr(part));
}

TEST(Bisection, PassesOnlyIfEveryReleaseRunsTheProgram) {
  const Trial passes{"a", Result::pass()}, skips{"b", Result::skip()}, fails{"c", FindingKind::value};
  EXPECT_EQ(judge(std::vector{passes, passes}).status, Status::passed);
  EXPECT_EQ(judge(std::vector{skips, passes}).status, Status::incomplete);
  EXPECT_EQ(judge(std::vector{skips, skips}).status, Status::incomplete);
  const Verdict verdict = judge(std::vector{skips, fails, skips, passes});
  EXPECT_EQ(verdict.status, Status::failed);
  EXPECT_EQ(
      verdict.headline,
      "The first that fails is c, and the one before it does not run the program. It passes again on a");
}

TEST(Comparison, CallsFixedOnlyWhatNowPasses) {
  const auto verdict = [](const char* on_old, const char* on_new) {
    return Change{{}, *result_named(on_old), *result_named(on_new)}.effect();
  };
  EXPECT_EQ(verdict("value", "passes"), Effect::fixed);
  EXPECT_EQ(verdict("value", "skipped"), Effect::skipped);
  EXPECT_EQ(verdict("value", "crash"), Effect::still_there);
  EXPECT_EQ(verdict("passes", "hang"), Effect::introduced);
  EXPECT_EQ(verdict("skipped", "value"), Effect::introduced);
  EXPECT_EQ(verdict("passes", "passes"), Effect::undecided);
}

TEST(Comparison, ABugThatIsStillThereDoesNotHideANewOneOfItsSignature) {
  const Finding finding = test::sample_finding("one");
  using enum FindingKind;
  Comparison comparison{.changes = {{finding, value, value}, {finding, crash, value}}};
  EXPECT_EQ(judge(comparison, {}).status, Status::passed);
  comparison.changes.push_back({finding, Result::pass(), value});
  comparison.sort();
  EXPECT_EQ(judge(comparison, {}).status, Status::failed);
  EXPECT_THAT(
      describe(comparison),
      ContainsRegex("new: 1\n +passes -> value +one\nfixed: 0\nstill there: 1\n +value -> value +one\n$"));
}

}  // namespace
}  // namespace layoutfuzz
