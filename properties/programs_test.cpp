// RapidCheck properties over whole programs. RC_PARAMS sets the seed, as in "seed=7 max_success=100000".
#include "programs.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "harness/language/edit.hpp"
#include "harness/subjects/builtin.hpp"
#include "harness/testing/support.hpp"
#include "harness/worker/processor.hpp"
#include "harness/worker/worker.hpp"

template <>
struct rc::Arbitrary<layoutfuzz::Program> {
  static Gen<layoutfuzz::Program> arbitrary() { return layoutfuzz::programs_for({}); }
};

namespace layoutfuzz::test {
namespace {

Worker core_with(const std::string& fault) {
  static const SubjectType core = builtin_subjects()[0];
  Setup setup{.subject = &core, .fault = fault, .executable = layoutfuzz_program()};
  // So that a seed meets the same kernels on every x86 processor.
  setup.isa = isa_or_best(setup, "avx2");
  return Worker(setup);
}

Worker& sound_core() {
  static Worker worker = core_with("");
  return worker;
}

void agrees_with_reference(Worker& core, const Program& program) {
  for (const Guard guard : {Guard::end, Guard::start}) {
    const Outcome outcome = core.run(program, guard, State::forgotten);
    if (outcome.failure)
      RC_FAIL(std::string(name_of(outcome.failure->kind)) + ": " + outcome.failure->message);
    for (const StepRecord& record : outcome.records) RC_ASSERT(record.skipped.empty());
  }
}

RC_GTEST_PROP(Programs, AgreeWithTheReference, (const Program& program)) {
  agrees_with_reference(sound_core(), program);
}

RC_GTEST_PROP(Programs, AgreeWithTheReferenceThroughFallback, (Program program)) {
  for (Step& step : program.steps) {
    if (step.op->computes()) step.set("fallback", Shape{1});
  }
  agrees_with_reference(sound_core(), program);
}

RC_GTEST_PROP(Programs, AgreeWithTheReferenceOnWarmCaches, (const Program& first, const Program& second)) {
  Program all;
  append_renamed(all, first, "a_", true);
  append_renamed(all, second, "b_", false);
  append_renamed(all, first, "c_", false);
  agrees_with_reference(sound_core(), all);
}

RC_GTEST_PROP(Programs, KeepTheirMeaningThroughText, (const Program& program)) {
  const Program again = parse(print(program));
  RC_ASSERT(print(again) == print(program));
  RC_ASSERT(validate(again) == validate(program));
}

// The counterexample to the first property when the core has a fault, or nothing.
std::optional<Program> counterexample(const std::string& fault, bool shrink) {
  Worker core = core_with(fault);
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess = 5000;
  parameters.disableShrinking = !shrink;
  const rc::detail::TestResult result =
      rc::detail::checkTestable([&](const Program& program) { agrees_with_reference(core, program); },
                                rc::detail::TestMetadata(), parameters);
  if (!result.is<rc::detail::FailureResult>()) return std::nullopt;
  // RapidCheck shows the arguments as a tuple.
  const std::string tuple = result.get<rc::detail::FailureResult>().counterExample.at(0).second;
  return parse(tuple.substr(1, tuple.size() - 2));
}

TEST(Programs, ShowEachFoundingFault) {
  int faults = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_path("corpus/integration"))) {
    const std::string fault = file.path().stem();
    const std::optional<Program> found = counterexample(fault, false);
    ASSERT_TRUE(found) << fault;
    EXPECT_FALSE(sound_core().run(*found, Guard::end).failure) << fault << "\n" << print(*found);
    ++faults;
  }
  EXPECT_GE(faults, 11);
}

TEST(Programs, ShrinkToAFewSteps) {
  const std::optional<Program> found = counterexample("copy-into-view", true);
  ASSERT_TRUE(found);
  EXPECT_LE(found->steps.size(), 4) << print(*found);
  EXPECT_TRUE(core_with("copy-into-view").run(*found, Guard::end).failure) << print(*found);
}

}  // namespace
}  // namespace layoutfuzz::test
