#include "harness/executor/remote.hpp"

#include <gtest/gtest.h>

#include <layoutfuzz/harness/oracle.hpp>

#include "harness/executor/instructions.hpp"
#include "harness/subjects/onednn/subject.hpp"
#include "harness/testing/support.hpp"
#include "harness/worker/fork_servers.hpp"
#include "harness/worker/worker.hpp"

namespace layoutfuzz::executor {
namespace {

std::unique_ptr<Executor> built(const std::string& launcher = "") {
  const layoutfuzz::Setup setup{
      .target = {.launcher = launcher},
      .executor = std::filesystem::path(test::layoutfuzz_program()).replace_filename("layoutfuzz-executor")};
  return remote(executors_for(setup, {"OMP_NUM_THREADS=1"}), instruction_check);
}

TEST(Remote, TellsOfItsLibrary) {
  const Library here = local()->library(), there = built()->library();
  EXPECT_EQ(std::tie(here.release, here.isa, here.isas, here.tags),
            std::tie(there.release, there.isa, there.isas, there.tags));
}

TEST(Remote, RunsViewsInPlaceWritesAndPackedWeights) {
  const Outcome outcome =
      run(parse("x = array shape=4x16x5x5 layout=nChw8c\nv = slice x begin=1 end=3 via=pointer\n"
                "relu v out=v\nw = array shape=8x16x3x3\ny = conv x w weights=any\nread y"),
          *subjects::make_bare(built()));
  EXPECT_FALSE(outcome.failure) << outcome.failure->message;
  ASSERT_EQ(outcome.records.size(), 2);
  for (const StepRecord& record : outcome.records)
    EXPECT_TRUE(record.skipped.empty() && !record.kernel.empty());
}

TEST(Remote, AKernelThatTouchesAGuardPageIsAFailureAndTheNextProblemRuns) {
  const std::unique_ptr<Executor> executor = built();
  const Problem problem = core::onednn::parse_problem("eltwise eltwise_abs src=f32:64:a -> dst=f32:64:a");
  std::vector<float> values(64, -1);
  const auto run_on = [&](std::size_t elements) {
    ASSERT_EQ(executor->prepare(problem, {}).refusal, "");
    executor->run(std::vector{std::as_writable_bytes(std::span(values).first(elements))},
                  std::vector<Handle>(2));
  };
  set_guard(Guard::end);
  try {
    run_on(32);
    ADD_FAILURE() << "it ran past its buffer unnoticed";
  } catch (const SubjectFailure& failure) {
    EXPECT_EQ(failure.kind, FindingKind::out_of_bounds) << failure.what();
  }
  run_on(64);
  EXPECT_EQ(values, std::vector<float>(64, 1));
}

TEST(Remote, ExecutorsOfOneForkServerLiveSideBySide) {
  const std::unique_ptr<Subject> first = subjects::make_bare(built("env")),
                                 second = subjects::make_bare(built("env"));
  for (Subject* subject : {first.get(), second.get(), first.get()}) {
    const Outcome outcome = run(parse("x = array shape=2x9\ny = softmax x"), *subject);
    EXPECT_FALSE(outcome.failure) << outcome.failure->message;
    EXPECT_NE(outcome.records.at(0).kernel, "");
  }
}

TEST(Remote, AProgramThatIsNoExecutorIsNoFinding) {
  EXPECT_THROW(executors_for({.executor = "/bin/true"}, {}), HarnessFailure);
}

}  // namespace
}  // namespace layoutfuzz::executor
