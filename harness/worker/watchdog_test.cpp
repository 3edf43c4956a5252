#include "harness/worker/watchdog.hpp"

#include <csignal>
#include <thread>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace layoutfuzz {
namespace {

using namespace std::chrono_literals;
using Time = Watchdog::Time;

// A step that has one second, on a clock that the test moves.
struct TimedStep {
  // Whether it is overdue after `time`, of which it computes for `percent`.
  bool goes_on(Time time, int percent, bool asleep = false, Time between_looks = Watchdog::period) {
    bool overdue = false;
    for (const Time end = now + time; now < end && !overdue;) {
      now += between_looks;
      computed += between_looks * percent / 100;
      overdue = watchdog.is_overdue(deadline, now, {computed, asleep});
    }
    return overdue;
  }

  Time now = 100s;
  Time deadline = now + 1s;
  Time computed = 7s;
  Watchdog watchdog{now};
};

TEST(Watchdog, ChargesAStepThatComputesOrSleeps) {
  for (const auto& [percent, asleep] : {std::pair{100, false}, {900, false}, {0, true}}) {
    TimedStep step;
    EXPECT_FALSE(step.goes_on(990ms, percent, asleep)) << percent;
    EXPECT_TRUE(step.goes_on(100ms, percent, asleep)) << percent;
  }
}

TEST(Watchdog, ChargesAStarvedStepOnlyWhatItGot) {
  TimedStep step;
  EXPECT_FALSE(step.goes_on(60s, 0));
  EXPECT_FALSE(step.goes_on(19s, 5));
  EXPECT_TRUE(step.goes_on(2s, 5));
}

TEST(Watchdog, DoesNotChargeForAStopOfItsOwn) {
  for (const Time before : {0ms, 500ms}) {
    TimedStep step;
    EXPECT_FALSE(step.goes_on(before, 100));
    // A paused virtual machine may even book that time as computing.
    EXPECT_FALSE(step.goes_on(12s, 100, true, 12s));
    EXPECT_FALSE(step.goes_on(400ms, 100));
    EXPECT_TRUE(step.goes_on(1s, 100));
  }
}

TEST(Watchdog, GivesEachCallItsOwnTimeAndTheHarnessAll) {
  TimedStep step;
  for (int call = 0; call < 3; ++call, step.deadline = step.now + 1s) EXPECT_FALSE(step.goes_on(900ms, 100));
  step.deadline = {};
  EXPECT_FALSE(step.goes_on(60s, 100));
}

TEST(Watchdog, TellsASleepingProcessFromAStoppedOne) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  while (child == 0) pause();
  for (int tries = 0; tries < 6000 && !activity_of(child).asleep; ++tries) std::this_thread::sleep_for(10ms);
  EXPECT_TRUE(activity_of(child).asleep);
  kill(child, SIGSTOP);
  waitpid(child, nullptr, WUNTRACED);
  EXPECT_FALSE(activity_of(child).asleep);
  EXPECT_GT(activity_of(child).processor_time, Time::zero());
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace layoutfuzz
