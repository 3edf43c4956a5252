// The Slurm scripts, with stand-ins for sbatch and for the build. scripts/slurm-test uses a real Slurm.
#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

class Slurm : public testing::Test {
 protected:
  Slurm() {
    script("setup.sh", "source " + shell_quoted(source_path("scripts/setup.sh")) +
                           "\nbuild() { :; }\ninstall_build_packages() { :; }");
    script("sbatch", "echo \"$*\" >&2; echo 7");
    fs::copy_file(source_path("scripts/slurm-submit"), scratch_ / "slurm-submit");
  }

  void script(const std::string& name, const std::string& text) const {
    write_file(scratch_ / name, "#!/usr/bin/env bash\n" + text + "\n");
    fs::permissions(scratch_ / name, fs::perms::owner_all);
  }

  Finished shell(const std::string& command) const {
    return run_process({"env", "-C", scratch_.path(), "-u", "SBATCH_TIMELIMIT", "-u", "SBATCH_SIGNAL", "bash",
                        "-c", "PATH=$PWD:$PATH; " + command});
  }

  Scratch scratch_;
};

TEST_F(Slurm, TheArrayAsksForItsTimeAndForAWarning) {
  const std::string submit = "bash slurm-submit --shards 2 --out night --time ";
  for (const auto& [time, minutes] : {std::pair{"8h", "490"}, {"1h30m", "100"}, {"90", "12"}, {"0.5s", "11"}})
    EXPECT_TRUE(
        contains(shell(submit + time).err, std::string("--time=") + minutes + " --signal=B:TERM@60 "));
  EXPECT_TRUE(contains(shell("SBATCH_TIMELIMIT=5 " + submit + "8h").err, "--array=0-1 --signal="));
  const Finished refused = shell(submit + "8:00");
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(contains(refused.err, "--time: '8:00' is not a time"));
}

TEST_F(Slurm, AShardThatNeverStartsIsAnError) {
  ASSERT_EQ(shell("bash slurm-submit --shards 2 --out night --time 1h").status, 0);
  run_process({layoutfuzz_program(), "report", scratch_ / "night", "--junit", scratch_ / "report.xml"});
  EXPECT_TRUE(contains(read_file(scratch_ / "report.xml", 1 << 20), "errors=\"2\""));
}

TEST_F(Slurm, AJobPassesOnSigtermAndWaitsForTheCampaign) {
  script("campaign",
         "trap 'sleep 0.2; touch saved; exit 1' TERM\nkill -TERM $PPID\n"
         "for _ in {1..600}; do sleep 0.1; done");
  fs::create_directories(scratch_ / "night/logs");
  const Finished job = shell("SLURM_ARRAY_TASK_ID=1 " + shell_quoted(source_path("scripts/slurm-job")) +
                             " campaign night 2 fuzz");
  EXPECT_EQ(job.status, 1) << job.err;
  EXPECT_TRUE(contains(job.err, "shard 1 was stopped"));
  for (const char* file : {"saved", "night/logs/shard-1.done"})
    EXPECT_TRUE(fs::exists(scratch_ / file)) << file;
}

}  // namespace
}  // namespace layoutfuzz::test
