// The core's table of workarounds against the corpus: no row outlasts its bug, and each is needed.
#include "core/runtime/workarounds.hpp"

#include "harness/testing/setups.hpp"
#include "harness/worker/processor.hpp"
#include "triage/known/known.hpp"

namespace layoutfuzz::test {
namespace {

std::vector<std::string> names_of_rows() {
  std::vector<std::string> names;
  for (const core::Workaround& row : core::workarounds()) names.emplace_back(row.name);
  return names;
}

class WorkaroundRow : public testing::TestWithParam<std::string> {
 protected:
  static fs::path file_in(const std::string& folder) {
    return source_path("corpus/" + folder + "/" + GetParam() + ".lf");
  }
  static KnownBug bug_in(const std::string& folder) {
    return parse_known(file_in(folder), read_file(file_in(folder), max_program_bytes));
  }

  // The core may escape the bug's own program by its choice of layouts, or by another row. Then
  // corpus/workarounds has a program that it does not escape.
  static KnownBug witness() { return bug_in(exists(file_in("workarounds")) ? "workarounds" : "known"); }
};

TEST_P(WorkaroundRow, IsInForceOnlyOnReleasesThatHaveItsBug) {
  const core::Workaround& row = *std::ranges::find(core::workarounds(), GetParam(), &core::Workaround::name);
  std::vector<std::string> failing = bug_in("known").releases;
  std::ranges::copy(witness().releases, std::back_inserter(failing));
  for (const char* name : {"2.6.3", "3.12.1", "3.13.4"})
    EXPECT_TRUE(row.since > name || row.fixed <= name || std::ranges::count(failing, name) > 0) << name;
}

TEST_P(WorkaroundRow, IsAllThatKeepsTheCoreRightOnSomeProgram) {
  const KnownBug witness = WorkaroundRow::witness();
  if (!can_show_here(witness, core_with())) GTEST_SKIP() << "this CPU lacks what it needs";
  if (is_vast(witness)) GTEST_SKIP() << "it takes minutes";
  layoutfuzz::Setup setup = core_with();
  setup.isa = witness.isa.empty() && witness.cpu_flags.empty() ? "avx2" : witness.isa;
  setup.threads = witness.threads;
  Worker guarded(setup);
  if (guarded.environment().onednn != witness.releases.back())
    GTEST_SKIP() << "it is tried on the last release that has the bug";
  EXPECT_EQ(verdict(guarded, witness.program), "passes");

  setup.fault = GetParam();
  setup.executable = built_program("layoutfuzz-unguarded");
  Worker unguarded(setup);
  EXPECT_NE(verdict(unguarded, witness.program), "passes");
}

INSTANTIATE_TEST_SUITE_P(Corpus, WorkaroundRow, testing::ValuesIn(names_of_rows()), test_name);

TEST(WorkaroundRows, LeaveTheLayersOfCommonNetworksOnFastKernels) {
  layoutfuzz::Setup setup = core_with();
  setup.isa = isa_or_best(setup, "avx2");
  Worker worker(setup);
  const Outcome outcome = worker.run(parse(R"(
    x = array shape=1x32x8x8 layout=nhwc
    half = array shape=1x32x4x4 layout=nhwc
    w3 = array shape=32x32x3x3
    w4 = array shape=32x32x4x4
    dx = conv_grad_data half w3 shape=1x32x8x8 stride=2 pad=1
    dw = conv_grad_weights x half shape=32x32x1x1 stride=2
    up = deconv half w4 stride=2 pad=1
    volume = array shape=1x16x6x6x6 layout=ndhwc
    cube = array shape=16x16x3x3x3
    y = conv volume cube pad=1
    dcube = conv_grad_weights volume y shape=16x16x3x3x3 pad=1
    q = array shape=1x2x16x32
    k = array shape=1x2x32x16 layout=abdc
    mask = array shape=1x1x1x16
    scores = matmul q k post=add:mask)"),
                                     Guard::end, State::fresh);
  ASSERT_EQ(verdict(outcome), "passes");
  EXPECT_EQ(outcome.records.size(), 6);
  for (const StepRecord& record : outcome.records)
    EXPECT_TRUE(record.kernel != "plain" && record.kernel != "ref:any") << record.kernel;
}

}  // namespace
}  // namespace layoutfuzz::test
