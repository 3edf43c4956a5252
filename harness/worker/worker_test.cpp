#include <fstream>

#include "harness/testing/setups.hpp"
#include "harness/worker/journal.hpp"

namespace layoutfuzz::test {
namespace {

const char* const flips = "x = array shape=4\ny = relu x\nz = flip y\nread z";
const char* const harmless = "x = array shape=4\ny = relu x";

TEST(Worker, TellsWhatAPassingProgramDid) {
  const Outcome outcome = Worker(core_with()).run(parse(flips), Guard::end);
  EXPECT_EQ(verdict(outcome), "passes");
  EXPECT_EQ(outcome.steps, 4);
  EXPECT_GT(outcome.compared, 0);
  ASSERT_EQ(outcome.records.size(), 2);
  EXPECT_EQ(outcome.records[1].kernel, plain_kernel);
}

// A stray write there would change the counts, and put a finding down to another step.
TEST(Worker, KeepsWhatItSharesWithTheSupervisorFarFromItsOtherMemory) {
  const Worker worker(core_with());
  std::string child;
  for (std::ifstream children("/proc/thread-self/children"); children >> child;) {
  }
  std::ifstream maps("/proc/" + child + "/maps");
  std::vector<std::int64_t> shared, others;
  for (std::string line; std::getline(maps, line) && line.find("vsyscall") == std::string::npos;)
    (contains(line, "memfd:progress") ? shared : others).push_back(std::stoll(line, nullptr, 16));
  ASSERT_EQ(shared.size(), 1);
  for (const std::int64_t start : others) EXPECT_GT(std::abs(start - shared[0]), std::int64_t{1} << 40);
}

TEST(Worker, TurnsEachWayOfDyingIntoAFailureOfTheStepAndGoesOn) {
  struct Case {
    const char *fault, *kind, *message;
  };
  for (const Case& expected : {Case{"crash", "crash", ""},
                               {"abort", "crash", "Aborted"},
                               {"exit", "crash", "exited with status 7"},
                               {"hang", "hang", "did not end in time"},
                               {"spin", "hang", "did not end in time"},
                               {"overrun", "out-of-bounds", " of a buffer of 16 bytes"},
                               {"throw", "error", "flip refuses"}}) {
    SCOPED_TRACE(expected.fault);
    Worker worker(flawed_with(expected.fault));
    for (const Guard guard : {Guard::end, Guard::start}) {
      ASSERT_EQ(verdict(worker.run(parse(harmless), guard)), "passes");
      const bool hangs = expected.kind == name_of(FindingKind::hang);
      const Outcome outcome = worker.run(parse(flips), guard, State::kept, hangs ? 0.3 : 0);
      ASSERT_EQ(verdict(outcome), expected.kind);
      EXPECT_EQ(outcome.failure->step, 2);
      EXPECT_EQ(outcome.failure->kernel, "flawed");
      EXPECT_EQ(outcome.failure->operands.at(0).name, "y");
      EXPECT_TRUE(contains(outcome.failure->message, expected.message));
    }
  }
}

TEST(Worker, KeepsStateUnlessToldToForgetIt) {
  Worker worker(flawed_with("after-cumsum"));
  const auto after_cumsum = [&](State state) {
    worker.run(parse("x = array shape=4\ny = cumsum x"), Guard::end);
    return verdict(worker.run(parse(flips), Guard::end, state));
  };
  EXPECT_EQ(after_cumsum(State::kept), "error");
  EXPECT_EQ(after_cumsum(State::forgotten), "passes");
  EXPECT_EQ(after_cumsum(State::fresh), "passes");
}

TEST(Worker, SaysAtWhichEndTheGuardPagesWereWhenAProgramFailed) {
  const auto ending = [](const char* fault, const char* program) {
    const auto [outcome, guard] = Worker(flawed_with(fault)).run_both_ends(parse(program), State::fresh);
    return verdict(outcome) + (guard == Guard::end ? " at the end" : " at the start");
  };
  EXPECT_EQ(ending("crash", flips), "crash at the end");
  EXPECT_EQ(ending("not-at-first", flips), "error at the start");
  EXPECT_EQ(ending("crash", "x = array shape=2"), "passes at the start");
}

TEST(Worker, HasANewProcessForAFreshRun) {
  Worker worker(flawed_with("not-at-first"));
  EXPECT_EQ(verdict(worker.run(parse(flips), Guard::end)), "passes");
  EXPECT_EQ(verdict(worker.run(parse(flips), Guard::end, State::forgotten)), "error");
  EXPECT_EQ(verdict(worker.run(parse(flips), Guard::end, State::fresh)), "passes");
}

TEST(Journal, CarriesTheCountsOfItsPrograms) {
  const auto journal = std::make_unique<Journal>();
  for (const Index left_out : {2, 3})
    journal->add(parse(harmless), {.steps = 2, .compared = 4, .left_out = left_out});
  Tally tally;
  journal->move_into(tally);
  EXPECT_EQ(tally.programs, 2);
  EXPECT_EQ(tally.compared, 8);
  EXPECT_EQ(tally.left_out, 5);
}

TEST(Worker, HoldsOneDnnToAnInstructionSet) {
  auto setup = core_with();
  setup.isa = "sse41";
  const Outcome outcome =
      Worker(setup).run(parse("x = array shape=1x8x4x4 layout=aBcd8b\ny = pool x kernel=2"), Guard::end);
  EXPECT_TRUE(contains(outcome.records.at(0).kernel, "sse41"));
}

TEST(Worker, FailsItselfIfItCannotStart) {
  auto setup = core_with();
  setup.executable = built_program("no-such-program");
  EXPECT_THROW(Worker{setup}, HarnessFailure);
  setup.executable = built_program("layoutfuzz-misbehaving");  // which has no subject of that name
  EXPECT_THROW(Worker{setup}, HarnessFailure);
}

}  // namespace
}  // namespace layoutfuzz::test
