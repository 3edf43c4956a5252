// What the machine or the environment does to a run is not the subject's fault.
#include <csignal>
#include <fstream>
#include <future>
#include <thread>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"
#include "harness/worker/variables.hpp"
#include "triage/store/marks.hpp"

namespace layoutfuzz::test {
namespace {

using Words = std::vector<std::string>;

const char* const one_flip = "x = array shape=4\ny = flip x\n";

// Its threads wait for each other, and each computes a part.
const char* const needs_its_threads =
    "a = array shape=64x256\nb = array shape=256x64\nc = matmul a b\nd = relu c\n";

int times_in(const std::string& text, const std::string& part) {
  int times = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++times;
  return times;
}

class FalseFindings : public testing::Test {
 protected:
  // In the scratch folder, after the shell commands `first`.
  Finished start(const std::string& first, const std::string& program, const Words& arguments) const {
    Words words{
        "env", "-C", scratch_.path(), "sh", "-c", first + "; exec \"$@\"", "sh", built_program(program)};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run_process(words);
  }

  Finished replay(const std::string& first, const std::string& program, const std::string& text,
                  Words flags) const {
    write_file(scratch_ / "input.lf", text);
    flags.insert(flags.begin(), {"replay", "input.lf"});
    return start(first, program, flags);
  }

  Finished fuzz(const std::string& first, const std::string& program, const std::string& text) const {
    write_file(scratch_ / "input.lf", text);
    return start(first, program, {"input.lf"});
  }

  static bool has_libfuzzer() { return fs::exists(built_program("layoutfuzz-fuzz-misbehaving")); }

  void expect_shortage(const Finished& finished, const std::string& cause) const {
    EXPECT_EQ(finished.status, 3) << finished.out << finished.err;
    EXPECT_TRUE(contains(finished.err, cause));
    EXPECT_TRUE(findings_in(scratch_ / "layoutfuzz-out").empty());
  }

  // The subject stops its own process in the middle of a step. That is continued after thrice the timeout.
  Finished with_stops(const std::function<Finished()>& command) const {
    std::future<Finished> running = std::async(std::launch::async, command);
    int stops = 0;
    while (running.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
      for (const fs::path& entry : entries_of("/proc")) {
        pid_t pid = 0;
        std::string name, state;
        std::error_code error;
        if (!(std::ifstream(entry / "stat") >> pid >> name >> state) || state != "T" ||
            !fs::equivalent(entry / "cwd", scratch_.path(), error))
          continue;
        std::this_thread::sleep_for(std::chrono::milliseconds(600));
        stops += kill(pid, SIGCONT) == 0 ? 1 : 0;
      }
    }
    EXPECT_GT(stops, 0);
    return running.get();
  }

  Scratch scratch_;
};

TEST_F(FalseFindings, AStoppedWorkerDoesNotHang) {
  const Finished finished = with_stops([&] {
    return replay(":", "layoutfuzz-misbehaving", one_flip, {"--inject", "stops", "--timeout", "0.2"});
  });
  EXPECT_EQ(finished.status, 0) << finished.out;
  EXPECT_EQ(times_in(finished.err, "outlasted"), 0);
}

TEST_F(FalseFindings, AStoppedLibFuzzerTargetDoesNotHang) {
  if (!has_libfuzzer()) GTEST_SKIP() << "this build has no libFuzzer";
  const Finished finished = with_stops([&] {
    return fuzz("export LAYOUTFUZZ_INJECT=stops LAYOUTFUZZ_TIMEOUT=0.2", "layoutfuzz-fuzz-misbehaving",
                one_flip);
  });
  EXPECT_EQ(finished.status, 0) << finished.err;
}

TEST_F(FalseFindings, AHangThatDoesNotRepeatIsOnlyANote) {
  const Finished finished = start(":", "layoutfuzz-misbehaving",
                                  {"check", "--seed", "1", "--programs", "4", "--ops", "flip", "--inject",
                                   "hangs-later", "--timeout", "0.2"});
  EXPECT_EQ(finished.status, 0) << finished.out;
  EXPECT_TRUE(contains(finished.err, "of seed 1 outlasted --timeout once"));
  EXPECT_TRUE(findings_in(scratch_ / "layoutfuzz-out").empty());
}

TEST_F(FalseFindings, ACampaignDropsAnEarlierHangThatNeverRepeated) {
  const Words campaign{"fuzz", "--out", "night", "--guided", "0", "--ops", "flip", "--time", "0.5"};
  start(":", "layoutfuzz", campaign);
  save_finding(scratch_ / "night",
               {.signature = "core flip hang unrepeatable",
                .subject = "core",
                .op = "flip",
                .failure = {FindingKind::hang, 1},
                .program = one_flip,
                .attempts = 3,
                .environment = load_summary(scratch_ / "night/summary.json").environment});
  // On a loaded machine a run may end before it gets that far.
  Finished finished;
  for (int runs = 0; runs < 20 && !entries_of(scratch_ / "night/findings").empty(); ++runs)
    finished = start(":", "layoutfuzz", campaign);
  EXPECT_NE(finished.status, 1) << finished.out;
  EXPECT_TRUE(contains(finished.err, "so it is no finding"));
}

TEST_F(FalseFindings, OpenMpCannotBeToldToWithholdThreads) {
  const Finished finished =
      replay("export OMP_THREAD_LIMIT=1 OMP_NUM_THREADS=4", "layoutfuzz", needs_its_threads,
             {"--subject", "onednn", "--threads", "4", "--known", "none"});
  EXPECT_EQ(finished.status, 0) << finished.out;
  EXPECT_EQ(times_in(finished.err, "OMP_THREAD_LIMIT=1 is ignored"), 1) << finished.err;
  EXPECT_EQ(times_in(finished.err, "OMP_NUM_THREADS"), 0) << finished.err;
}

TEST_F(FalseFindings, NorUnderLibFuzzer) {
  if (!has_libfuzzer()) GTEST_SKIP() << "this build has no libFuzzer";
  const Finished finished = fuzz("export OMP_THREAD_LIMIT=1 OMP_NUM_THREADS=4 ONEDNN_MAX_CPU_ISA=SSE41",
                                 "layoutfuzz-fuzz-misbehaving", needs_its_threads);
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(times_in(finished.err, "OMP_THREAD_LIMIT=1 is ignored"), 1) << finished.err;
  EXPECT_EQ(times_in(finished.err, "is ignored"), 1) << finished.err;
}

TEST_F(FalseFindings, AnOverriddenCapPointsToTheFlagAndVerboseStillWorks) {
  const std::string variables = "export ONEDNN_MAX_CPU_ISA=SSE41 ONEDNN_VERBOSE=1";
  const Finished overridden = replay(variables, "layoutfuzz", needs_its_threads, {});
  EXPECT_EQ(times_in(overridden.err, "ONEDNN_MAX_CPU_ISA=SSE41 is ignored: --isa"), 1);
  EXPECT_TRUE(contains(overridden.err, "_verbose,"));
  EXPECT_EQ(times_in(replay(variables, "layoutfuzz", one_flip, {"--isa", "sse41"}).err, "is ignored"), 0);
}

TEST(Variables, ReachAWorkerOnlyIfTheyCannotChangeAResult) {
  for (const auto& [name, value, passes] :
       std::vector<std::tuple<std::string, std::string, bool>>{{"OMP_THREAD_LIMIT", "1", false},
                                                               {"OMP_MAX_ACTIVE_LEVELS", "0", false},
                                                               {"GOMP_CPU_AFFINITY", "0", false},
                                                               {"KMP_LIBRARY", "serial", false},
                                                               {"MKL_NUM_THREADS", "3", false},
                                                               {"DNNL_MAX_CPU_ISA", "AVX", false},
                                                               {"MKLDNN_CPU_ISA_HINTS", "PREFER_YMM", false},
                                                               {"ONEDNN_DEFAULT_FPMATH_MODE", "BF16", false},
                                                               {"OMP_STACKSIZE", "16", false},
                                                               {"OMP_STACKSIZE", "4M", false},
                                                               {"OMP_STACKSIZE", "8192", true},
                                                               {"KMP_STACKSIZE", "1g", true},
                                                               {"OMP_DISPLAY_ENV", "true", true},
                                                               {"DNNL_JIT_DUMP", "1", true},
                                                               {"ONEDNN_ROOT", "somewhere", true}}) {
    // NOLINTBEGIN(concurrency-mt-unsafe)
    setenv(name.c_str(), value.c_str(), 1);
    const Words variables = variables_for({});
    unsetenv(name.c_str());
    // NOLINTEND(concurrency-mt-unsafe)
    std::string variable = name + "=";
    variable += value;
    EXPECT_EQ(std::count(variables.begin(), variables.end(), variable), passes ? 1 : 0) << variable;
  }
}

TEST_F(FalseFindings, EachWayOfGettingNoMemoryGivesStatus3AndItsCause) {
  for (const auto& [fault, cause] : {std::pair{"bad-alloc", "out of memory"},
                                     {"no-thread", "Thread creation failed"},
                                     {"killed", "out of memory"}})
    expect_shortage(replay(":", "layoutfuzz-misbehaving", one_flip, {"--inject", fault}), cause);
  if (has_libfuzzer())
    expect_shortage(fuzz("export LAYOUTFUZZ_INJECT=bad-alloc", "layoutfuzz-fuzz-misbehaving", one_flip),
                    "out of memory");
}

TEST_F(FalseFindings, ALimitOnMemoryGivesStatus3AndHidesNoCrash) {
  if (is_sanitized) GTEST_SKIP() << "AddressSanitizer reserves more addresses than any limit allows";
  const std::string large = "x = array shape=33554432\ny = relu x\n", limit = "ulimit -v 1500000";
  expect_shortage(replay("ulimit -v 500000", "layoutfuzz", large, {}),
                  "out of memory under `ulimit -v 500000`");
  expect_shortage(replay(limit, "layoutfuzz-misbehaving", one_flip, {"--inject", "hoards"}), limit);
  if (has_libfuzzer())
    expect_shortage(
        fuzz(limit + "; export LAYOUTFUZZ_INJECT=hoards", "layoutfuzz-fuzz-misbehaving", one_flip), limit);
  EXPECT_EQ(replay(limit, "layoutfuzz", needs_its_threads, {"--threads", "4"}).status, 0);
  EXPECT_EQ(replay(limit, "layoutfuzz-misbehaving", one_flip, {"--inject", "crash"}).status, 1);
}

}  // namespace
}  // namespace layoutfuzz::test
