// Campaigns as a user runs them: whole processes, signals and folders.
#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/triage.hpp"
#include "fuzz/search/series.hpp"
#include "harness/support/process.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::cli {
namespace {

using Words = std::vector<std::string>;

void pause_for(Index milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

// The limit only keeps a broken build from hanging the tests.
bool comes_true(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 6000; ++tries, pause_for(10)) {
    if (condition()) return true;
  }
  return false;
}

std::string text_of(const fs::path& file) { return read_file(file, 1 << 26); }
bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

// A campaign in the background, in a session of its own, which tells its processes from all others.
class Running {
 public:
  explicit Running(Words words, rlim_t most_file_bytes = RLIM_INFINITY) {
    std::vector<char*> list(words.size() + 1, nullptr);
    std::transform(words.begin(), words.end(), list.begin(), [](std::string& word) { return word.data(); });
    const std::string out = logs_ / "out", err = logs_ / "err";
    pid_ = fork();
    if (pid_ < 0) throw std::runtime_error("cannot fork");
    if (pid_ > 0) return;
    setsid();
    dup2(creat(out.c_str(), 0600), STDOUT_FILENO);
    dup2(creat(err.c_str(), 0600), STDERR_FILENO);
    const rlimit limit{most_file_bytes, most_file_bytes};
    if (most_file_bytes != RLIM_INFINITY) setrlimit(RLIMIT_FSIZE, &limit);
    execv(list[0], list.data());
    _exit(127);
  }
  Running(const Running&) = delete;
  ~Running() {
    if (!ended_) end(SIGKILL);
  }

  Finished wait() {
    int status = 0;
    waitpid(pid_, &status, 0);
    ended_ = true;
    return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), text_of(logs_ / "out"),
            text_of(logs_ / "err")};
  }

  Finished end(int signal) {
    kill(pid_, signal);
    return wait();
  }

  bool has_started() const { return fs::exists(logs_ / "err") && has(text_of(logs_ / "err"), ", seed "); }

  // The live processes that it started, and theirs, whose name holds `part`.
  std::vector<pid_t> workers(const std::string& part = "") const {
    std::vector<pid_t> found;
    for (const fs::path& entry : entries_of("/proc")) {
      std::ifstream stat(entry / "stat");
      pid_t pid = 0, parent = 0, group = 0, session = 0;
      std::string name, state;
      if (stat >> pid >> name >> state >> parent >> group >> session && session == pid_ && pid != pid_ &&
          state != "Z" && has(name, part))
        found.push_back(pid);
    }
    return found;
  }

 private:
  test::Scratch logs_;
  pid_t pid_ = 0;
  bool ended_ = false;
};

class Fuzz : public testing::Test {
 protected:
  // The core, on operators that run through fallback, so that no bug of oneDNN is found.
  Words core(const Words& more) const { return command("", {"--ops", "flip,cumsum"}, more); }
  Words misbehaving(const Words& more) const {
    return command("-misbehaving", {"--guided", "0", "--timeout", "0.5"}, more);
  }

  Summary summary() const { return load_summary(out / "summary.json"); }
  Json state() const { return Json::parse(text_of(out / "campaign.json")); }

  std::set<std::string> signatures() const {
    std::set<std::string> all;
    for (const fs::path& folder : entries_of(out / "findings")) {
      const Finding finding = load_finding(folder / "finding.json");
      EXPECT_TRUE(text_of(folder / "program.lf").ends_with("\n" + finding.program)) << folder;
      all.insert(finding.signature);
    }
    return all;
  }

  // Runs until the summary shows more programs.
  Finished run_a_while(const Words& words, int signal = SIGTERM) const {
    const Index before = fs::exists(out / "summary.json") ? summary().tally.programs : 0;
    Running running(words);
    EXPECT_TRUE(comes_true([&] { return running.has_started() && summary().tally.programs > before; }));
    return running.end(signal);
  }

  void expect_whole_files() const {
    for (const char* name : {"campaign.json", "summary.json", "timeline.json"})
      EXPECT_TRUE(Json::accept(text_of(out / name))) << name;
    for (const fs::path& file : entries_of(out / "pending")) EXPECT_NO_THROW(load_finding(file));
    for (const fs::path& file : entries_of(out / "corpus")) EXPECT_NO_THROW(load_program(file));
  }

  static bool has_libfuzzer() { return fs::exists(test::layoutfuzz_program() + "-fuzz-programs"); }

  test::Scratch scratch;
  fs::path out = scratch / "a campaign";

  Words command(const std::string& suffix, const Words& flags, const Words& more) const {
    Words words{test::layoutfuzz_program() + suffix, "fuzz", "--out", out};
    for (const Words& part : {flags, more}) words.insert(words.end(), part.begin(), part.end());
    return words;
  }
};

TEST_F(Fuzz, WithFeedbackKeepsAPoolOfProgramsThatPass) {
  const fs::path pool = out / "pool";
  Running running(core({"--time", "1h", "--guided", "0", "--feedback", "50", "--seed", "1"}));
  EXPECT_TRUE(
      comes_true([&] { return !entries_of(pool).empty() && entries_of(entries_of(pool)[0]).size() > 5; }));
  EXPECT_EQ(running.end(SIGTERM).status, 0);
  const Finished replayed = run_process({test::layoutfuzz_program(), "replay", entries_of(pool).at(0)});
  EXPECT_TRUE(has(replayed.out, "findings: 0 new, 0 known")) << replayed.out << replayed.err;
  // A generated program's values may leave nothing to compare, and `replay` then says so.
  const bool is_unsettled = has(replayed.out, "in full: a step read something not finite") ||
                            has(replayed.out, "in full: no element of its results has one right value");
  EXPECT_EQ(replayed.status, is_unsettled ? 4 : 0) << replayed.out;
}

TEST_F(Fuzz, OnBareKernelsRunsOnlySomeOfItsProgramsUnlessToldNotToSift) {
  for (const bool sifts : {true, false}) {
    fs::remove_all(out);
    Running running(command("", {"--subject", "onednn", "--ops", "relu", "--time", "1h", "--seed", "1"},
                            sifts ? Words() : Words{"--no-sift"}));
    EXPECT_TRUE(
        comes_true([&] { return fs::exists(out / "summary.json") && summary().tally.programs > 1000; }));
    const int status = running.end(SIGTERM).status;
    EXPECT_TRUE(status <= 1 || status == 4) << status;
    const Index drawn = Json::parse(text_of(out / "campaign.json")).at("spent").at(0).at("programs");
    EXPECT_EQ(summary().tally.programs + Index{Series::usual_length} < drawn, sifts) << drawn;
    EXPECT_EQ(std::ranges::count(summary().ops, "relu"), 1);
  }
}

TEST_F(Fuzz, AResumedCampaignGoesOnFromWhatItsSearchHadLearnt) {
  const auto cache_after = [&](const char* op) {
    run_a_while(command("", {"--subject", "onednn", "--ops", op, "--time", "1h"}, {}));
    std::ifstream file(out / "search.cache", std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  const std::string first = cache_after("relu"), second = cache_after("softmax");
  ASSERT_EQ(first.size(), second.size());
  Index learnt = 0, kept = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    learnt += first[i] != 0 ? 1 : 0;
    kept += first[i] != 0 && second[i] != 0 ? 1 : 0;
  }
  EXPECT_GT(learnt, 100);
  EXPECT_GT(kept, learnt * 4 / 5);
}

TEST_F(Fuzz, EndsOnASignalWithASummaryAndResumes) {
  const Finished first =
      run_a_while(core({"--time", "1h", "--guided", "0", "--seed", "7", "--json"}), SIGINT);
  EXPECT_EQ(first.status, 0) << first.err;
  EXPECT_EQ(first.out, text_of(out / "summary.json"));
  EXPECT_TRUE(has(first.err, (out / "report.html").string()));
  EXPECT_TRUE(fs::exists(out / "report.html"));
  const Summary earlier = summary();

  const Finished second = run_a_while(core({"--time", "1h", "--guided", "0"}), SIGTERM);
  EXPECT_EQ(second.status, 0) << second.err;
  EXPECT_TRUE(has(second.out, "findings: 0 new"));
  EXPECT_EQ(summary().seed, 7);
  EXPECT_GT(summary().seconds, earlier.seconds);
  EXPECT_EQ(state()["spent"][0]["programs"], summary().tally.programs);
  EXPECT_EQ(Json::parse(text_of(out / "timeline.json"))["points"].back()["programs"],
            summary().tally.programs);
}

TEST_F(Fuzz, RefusesAFolderThatIsInUseOrAnotherCampaigns) {
  Running first(core({"--time", "1h", "--guided", "0", "--shard", "1/4"}));
  ASSERT_TRUE(comes_true([&] { return first.has_started(); }));
  const auto expect_refusal = [&](const Words& flags, const std::string& cause) {
    const Finished refused = run_process(command("", {"--time", "1"}, flags));
    EXPECT_EQ(refused.status, 2);
    EXPECT_TRUE(has(refused.err, cause)) << refused.err;
  };
  expect_refusal({}, "another campaign is running");
  EXPECT_EQ(first.end(SIGTERM).status, 0);

  const std::string saved = text_of(out / "summary.json");
  expect_refusal({"--subject", "onednn"}, "not subject onednn");
  expect_refusal({"--inject", "reused-view-offset"}, "with fault");
  expect_refusal({"--shard", "2/4"}, "is shard 1/4");
  Json changed = state();
  for (const auto& [field, value, cause] :
       {std::tuple{"onednn", Json("1.0.0"), "on oneDNN 1.0.0"}, {"format", Json(2), "its format is 2"}}) {
    changed[field] = value;
    write_file(out / "campaign.json", changed.dump());
    expect_refusal({}, cause);
  }
  EXPECT_EQ(text_of(out / "summary.json"), saved);
}

TEST_F(Fuzz, AFullDiskGivesStatus3AndHarmsNothing) {
  const Words words = misbehaving({"--subject", "crashes", "--time", "1h", "--max-findings", "1"});
  ASSERT_EQ(run_process(words).status, 1);
  const std::set<std::string> found = signatures();
  // The cap on files holds for a worker's shared memory too, so the summary has to be larger than that.
  constexpr int room = 1 << 23;
  Summary large = summary();
  large.tally.skip_reasons[std::string(room, 'x')] = 1;
  const std::string saved = to_text(large);
  write_file(out / "summary.json", saved);

  const Finished full = Running(words, room).wait();
  EXPECT_EQ(full.status, 3);
  EXPECT_TRUE(has(full.err, "cannot write")) << full.err;
  EXPECT_EQ(text_of(out / "summary.json"), saved);
  EXPECT_EQ(signatures(), found);
  expect_whole_files();
}

TEST_F(Fuzz, ADamagedFileIsSetAsideAndTheCampaignGoesOn) {
  const Words flags{"--subject", "crashes", "--time", "1h"};
  ASSERT_EQ(run_process(command("-misbehaving", flags, {"--max-findings", "1"})).status, 1);
  const std::set<std::string> found = signatures();
  const fs::path finding = entries_of(out / "findings").at(0) / "finding.json";
  const Json seed = state()["seed"];
  std::size_t aside = 0;
  for (const fs::path& file : {out / "timeline.json", out / "summary.json", out / "campaign.json",
                               out / "pending/a.json", finding}) {
    for (const char* text : {"", "{\"schema\": 1, \"format\": 1}"}) {
      const Index programs = summary().tally.programs;
      write_file(file, text);
      Running running(misbehaving(flags));
      ASSERT_TRUE(comes_true([&] { return running.has_started(); })) << file;
      const Finished resumed = running.end(SIGTERM);
      EXPECT_EQ(resumed.status, 1) << resumed.err;
      EXPECT_TRUE(has(resumed.err, "note: " + file.string()) && has(resumed.err, "set aside")) << resumed.err;
      EXPECT_EQ(entries_of(out / "damaged").size(), ++aside);
      EXPECT_GE(summary().tally.programs, programs) << file;
      EXPECT_EQ(state()["seed"], seed);
      EXPECT_TRUE(std::ranges::includes(signatures(), found));
      expect_whole_files();
    }
  }
}

TEST_F(Fuzz, AFileOfALaterFormatIsNotDamaged) {
  write_file(out / "timeline.json", "");
  for (const char* name : {"summary.json", "campaign.json", "pending/a.json", "findings/a/finding.json"}) {
    write_file(out / name, R"({"schema": 2, "format": 2})");
    const Finished refused = run_process(core({"--time", "1"}));
    EXPECT_EQ(refused.status, 2);
    EXPECT_TRUE(has(refused.err, "this release reads 1")) << refused.err;
    EXPECT_TRUE(fs::remove(out / name));
    EXPECT_FALSE(fs::exists(out / "damaged"));
  }
}

TEST_F(Fuzz, AKilledCampaignIsAnErrorUntilItEndsWell) {
  const auto junit = [&] {
    const Finished finished =
        run_process({test::layoutfuzz_program(), "report", out, "--junit", "/dev/fd/1"});
    EXPECT_EQ(finished.status, finished.out.find("<error") == std::string::npos ? 0 : 4) << finished.err;
    return finished.out;
  };
  run_a_while(core({"--time", "1h", "--guided", "0"}), SIGKILL);
  EXPECT_TRUE(has(junit(), "errors=\"1\""));
  run_a_while(core({"--time", "1h", "--guided", "0"}), SIGTERM);
  EXPECT_TRUE(has(junit(), "errors=\"0\""));

  Summary skipping = summary();
  skipping.tally.skipped = 1;
  write_file(out / "summary.json", to_text(skipping));
  const Finished strict = run_process(core({"--time", "0.1", "--guided", "0", "--strict"}));
  EXPECT_EQ(strict.status, 1);
  EXPECT_TRUE(has(strict.out, "--strict fails the run")) << strict.out;
}

TEST_F(Fuzz, TheFirstRunEndsWithAVerdict) {
  out = scratch / "layoutfuzz-out/core";
  const Finished finished =
      run_a_while({"/usr/bin/env", "-C", scratch.path(), test::layoutfuzz_program()}, SIGINT);
  EXPECT_TRUE(finished.status <= 1 || finished.status == 4) << finished.err;
  for (const char* part : {"Tested", "  core (", "New: ", "Known bugs: ", "Next:"})
    EXPECT_TRUE(has(finished.out, part)) << finished.out;
  EXPECT_FALSE(has(finished.out, "array kinds"));
  EXPECT_TRUE(has(finished.out, "\nreport: layoutfuzz-out/report.html\n")) << finished.out;
}

TEST_F(Fuzz, AFolderThatCannotBeMadeGivesStatus3) {
  write_file(scratch / "file", "");
  out = scratch / "file/below";
  const Finished finished = run_process(core({"--time", "1"}));
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(has(finished.err, out.string())) << finished.err;
}

TEST_F(Fuzz, GoesOnWhenEveryProgramCrashes) {
  Running running(misbehaving({"--subject", "crashes", "--time", "1h"}));
  EXPECT_TRUE(comes_true(
      [&] { return running.has_started() && summary().tally.programs > 20 && !signatures().empty(); }));
  EXPECT_EQ(running.end(SIGTERM).status, 1);
  ASSERT_EQ(signatures().size(), 1);
  EXPECT_EQ(summary().findings[0].failure.kind, FindingKind::crash);
  EXPECT_GT(summary().findings[0].count, 1);
}

TEST_F(Fuzz, AFindingThatHasBecomeKnownNoLongerFailsTheRun) {
  ASSERT_EQ(run_process(misbehaving({"--subject", "crashes", "--time", "1h", "--max-findings", "1"})).status,
            1);
  const std::set<std::string> before = signatures();
  fs::copy(out / "findings", scratch / "accepted", fs::copy_options::recursive);
  Running running(misbehaving({"--subject", "crashes", "--time", "1h", "--known", scratch / "accepted"}));
  EXPECT_TRUE(comes_true([&] {
    return entries_of(out / "findings").size() == 1 &&
           entries_of(out / "findings")[0].filename() != folder_name(*before.begin());
  }));
  EXPECT_EQ(running.end(SIGTERM).status, 0);
  ASSERT_EQ(summary().findings.size(), 1);
  EXPECT_TRUE(summary().findings[0].is_known());
}

TEST_F(Fuzz, ReportsASubjectThatHangsEvenWithNoTimeToReduce) {
  // Confirming and reducing it takes longer than a signal leaves.
  const Words words =
      command("-misbehaving", {"--guided", "0", "--timeout", "2"}, {"--subject", "hangs", "--time", "1h"});
  Running cut_short(words);
  EXPECT_TRUE(comes_true([&] { return !entries_of(out / "pending").empty(); }));
  EXPECT_EQ(cut_short.end(SIGTERM).status, 1);
  ASSERT_EQ(signatures().size(), 1);
  EXPECT_EQ(summary().findings[0].failure.kind, FindingKind::hang);

  const std::string reduced = signatures().begin()->substr(0, signatures().begin()->find(" unreduced"));
  Running resumed(words);
  EXPECT_TRUE(comes_true([&] { return signatures().contains(reduced); }));
  EXPECT_EQ(resumed.end(SIGTERM).status, 1);
  EXPECT_EQ(signatures(), std::set{reduced});
}

TEST_F(Fuzz, SeesEveryFailureThroughBeforeItEnds) {
  const Finished finished =
      run_process(command("", {"--subject", "onednn", "--ops", "relu,add,matmul", "--seed", "1"},
                          {"--time", "1", "--jobs", "2"}));
  EXPECT_LE(finished.status, 1) << finished.out << finished.err;
  EXPECT_FALSE(summary().findings.empty());
  EXPECT_TRUE(entries_of(out / "pending").empty());
}

TEST_F(Fuzz, EndsInTheMiddleOfAHang) {
  Running running(command("-misbehaving", {"--subject", "hangs", "--timeout", "100000"}, {"--time", "0.3"}));
  const Finished finished = running.wait();
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(has(finished.err, "checked nothing")) << finished.err;
  EXPECT_TRUE(has(finished.err, "only generates")) << finished.err;
  EXPECT_TRUE(comes_true([&] { return running.workers().empty(); }));
}

TEST_F(Fuzz, AHungWorkerDiesWithItsSupervisor) {
  Running running(command("-misbehaving", {"--subject", "hangs", "--timeout", "100000"}, {"--time", "1h"}));
  ASSERT_TRUE(comes_true([&] { return running.has_started() && running.workers().size() == 2; }));
  pause_for(100);
  running.end(SIGKILL);
  EXPECT_TRUE(comes_true([&] { return running.workers().empty(); }));
}

TEST_F(Fuzz, LibFuzzerFindsAFaultAndDiesWithItsSupervisor) {
  if (!has_libfuzzer()) GTEST_SKIP() << "this build has no libFuzzer";
  Running running(
      command("", {"--guided", "100", "--inject", "reused-view-offset", "--seed", "1"}, {"--time", "1h"}));
  ASSERT_TRUE(comes_true([&] { return !entries_of(out / "pending").empty(); }));
  EXPECT_FALSE(running.workers("layoutfuzz-fuzz").empty());
  const Finding suspect = load_finding(entries_of(out / "pending")[0]);
  EXPECT_FALSE(suspect.origin.seed);
  running.end(SIGKILL);
  EXPECT_TRUE(comes_true([&] { return running.workers().empty(); }));

  // What waited is reduced by the next run.
  EXPECT_EQ(run_process(command("", {"--guided", "0", "--inject", "reused-view-offset"},
                                {"--time", "1h", "--max-findings", "1"}))
                .status,
            1);
  const std::vector<Finding> findings = summary().findings;
  EXPECT_TRUE(std::none_of(findings.begin(), findings.end(), is_unreduced));
  EXPECT_TRUE(
      std::any_of(findings.begin(), findings.end(), [](const Finding& one) { return !one.origin.seed; }));
}

TEST_F(Fuzz, KilledWorkersAreNoFindings) {
  Running running(core({"--time", "1h", "--guided", "0"}));
  ASSERT_TRUE(comes_true([&] { return running.has_started(); }));
  Random chance(1);
  for (int kills = 0; kills < 6; ++kills, pause_for(chance.between(50, 150))) {
    std::vector<pid_t> workers;
    ASSERT_TRUE(comes_true([&] { return (workers = running.workers()).size() >= 2; }));
    kill(chance.pick(workers), kills % 3 == 0 ? SIGTERM : SIGKILL);
  }
  const Finished finished = running.end(SIGTERM);
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_TRUE(entries_of(out / "pending").empty());
}

// Each round kills a worker and then the supervisor. Bare oneDNN keeps new findings coming.
TEST_F(Fuzz, KillsLoseNoFindingAndTearNoFile) {
  const char* asked = std::getenv("LAYOUTFUZZ_KILLS");  // NOLINT(concurrency-mt-unsafe)
  const int rounds = asked != nullptr ? std::stoi(asked) : 3;
  const Words words =
      command("", {"--subject", "onednn", "--known", "none", "--seed", "1"}, {"--time", "20", "--jobs", "2"});
  Random chance(1);
  std::set<std::string> earlier;
  Index spent = 0;
  for (int round = 0; round < rounds; ++round) {
    Running running(words);
    ASSERT_TRUE(comes_true([&] { return running.has_started() && !signatures().empty(); }));
    pause_for(chance.below(asked != nullptr ? 2000 : 300));
    if (const std::vector<pid_t> workers = running.workers(); !workers.empty())
      kill(chance.pick(workers), SIGKILL);
    pause_for(chance.below(asked != nullptr ? 2000 : 300));
    const Finished killed = running.end(SIGKILL);
    EXPECT_EQ(killed.status, 128 + SIGKILL) << killed.err;
    EXPECT_TRUE(comes_true([&] { return running.workers().empty(); }));

    expect_whole_files();
    const std::set<std::string> now = signatures();
    EXPECT_TRUE(std::includes(now.begin(), now.end(), earlier.begin(), earlier.end()));
    for (std::size_t at = 0; (at = killed.out.find("replay '", at)) != std::string::npos;) {
      at += 8;
      EXPECT_TRUE(fs::exists(killed.out.substr(at, killed.out.find('\'', at) - at)));
    }
    earlier = now;
    EXPECT_GE(state()["spent"][0]["programs"], spent);
    spent = state()["spent"][0]["programs"];
  }
  Running last(words);
  ASSERT_TRUE(comes_true([&] { return last.has_started(); }));
  EXPECT_EQ(last.end(SIGTERM).status, 1);
  std::set<std::string> listed;
  for (const Finding& finding : summary().findings) listed.insert(finding.signature);
  EXPECT_TRUE(std::includes(listed.begin(), listed.end(), earlier.begin(), earlier.end()));
  EXPECT_EQ(listed, signatures());
}

}  // namespace
}  // namespace layoutfuzz::cli
