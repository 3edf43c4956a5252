// Green means checked: the exit status, the last line, the JSON and JUnit agree, and none is stale.
#include <nlohmann/json.hpp>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"
#include "harness/worker/needs.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz::test {
namespace {

class Verdicts : public testing::Test {
 protected:
  Verdicts() {
    write_file(scratch_ / "passes.log", copy_line("jit:uni", ""));
    write_file(scratch_ / "fails.log", copy_line("jit:uni", "0"));
    write_file(scratch_ / "partly.log", copy_line("jit:uni", "") + rnn_line("5"));
    write_file(scratch_ / "relu.lf", "x = array shape=4\ny = relu x\n");
    write_file(scratch_ / "no-operator.lf", "x = array shape=4\n");
    write_file(scratch_ / "no-value.lf", "x = array shape=4 values=-1\ny = sqrt x\n");
    // Bare oneDNN has no flip.
    write_file(scratch_ / "flip.lf", "x = array shape=4\ny = relu x\nz = flip y\n");
    write_file(scratch_ / "known/lost-offset.lf",
               "x = array shape=1x2\ny = array shape=2x2\nv = slice y begin=1 end=2\ncopy x out=v\n");
  }

  // With the mark "0", its result is a view at an offset, on which $faulty fails.
  static std::string copy_line(const std::string& kernel, const std::string& mark) {
    return "onednn_verbose,exec,cpu,reorder," + kernel + ",undef,src_f32::blocked:ba:f0 dst_f32:" + mark +
           ":blocked:ab:f0,,,3x4,0.1\n";
  }
  static std::string rnn_line(const std::string& steps) {
    return "onednn_verbose,exec,cpu,rnn,ref:any,forward_inference,,,alg:vanilla_lstm,l1t" + steps +
           "mb2,0.1\n";
  }

  // In the scratch folder, where $lf is the program.
  Finished shell(const std::string& command) const {
    return run_process({"env", "-C", scratch_.path(), "-u", "LAYOUTFUZZ_KEEP_ONEDNN", "lf=./lf",
                        "faulty=--subject core --inject copy-into-view --reduce-time 1", "bash", "-c",
                        "ln -sf " + shell_quoted(layoutfuzz_program()) + " lf; " + command});
  }

  int status_of(const std::string& command) const { return shell("$lf " + command).status; }

  std::string text_of(const std::string& file) const { return read_file(scratch_ / file, 1 << 24); }

  // Starts a command that waits for its log, and goes on once it has its folder.
  static std::string waiting(const std::string& command, const std::string& mark) {
    return "rm -f pipe; mkfifo pipe; $lf " + command + " & for _ in {1..6000}; do [[ -f " + mark +
           " ]] && break; sleep 0.01; done; ";
  }

  Scratch scratch_;
};

TEST_F(Verdicts, EveryFormOfOneSaysTheSame) {
  for (const auto& [command, status] : std::initializer_list<std::pair<std::string, int>>{
           {"audit passes.log", 0},
           {"audit fails.log $faulty", 1},
           {"audit partly.log", 4},
           {"audit no-operator.lf", 4},
           {"replay relu.lf", 0},
           {"replay no-operator.lf", 4},
           {"replay no-value.lf", 4},
           {"replay relu.lf flip.lf --subject onednn", 4},
           {"check --seed 1 --programs 20 --ops relu,flip", 0},
           {"check --seed 1 --programs 1 --ops relu,flip,concat,softmax,sum,shuffle,cumsum,lrn,tanh,exp",
            4}}) {
    SCOPED_TRACE(command);
    const Finished run = shell("rm -rf out; $lf " + command + " --out out");
    EXPECT_EQ(run.status, status) << run.out << run.err;
    const Json verdict = Json::parse(text_of("out/summary.json")).at("verdict");
    EXPECT_EQ(verdict.at("exit_status"), status);
    const std::string last_line = "\n" + verdict.at("headline").get<std::string>() + ".\n";
    const Finished report = shell("$lf report out --junit out.xml --html out.html");
    EXPECT_EQ(report.status, status);
    for (const std::string& out : {run.out, report.out}) EXPECT_TRUE(out.ends_with(last_line)) << out;
    EXPECT_TRUE(contains(text_of("out.html"), verdict.dump()));
    EXPECT_EQ(text_of("out.xml").find("<failure") != std::string::npos, status == 1);
    EXPECT_EQ(text_of("out.xml").find("<error") != std::string::npos, status == 4);
  }
}

TEST_F(Verdicts, APassingAuditSaysWhatItSaw) {
  const std::string caveat = "nothing of a framework's own kernels";
  const std::string out = shell("$lf audit passes.log").out;
  EXPECT_TRUE(contains(out, "The operators that ran: copy."));
  EXPECT_TRUE(contains(out, caveat));
  EXPECT_TRUE(contains(shell("$lf audit /dev/null").err, caveat));
}

TEST_F(Verdicts, ALoggedKernelThatThisMachineLacksWasNotChecked) {
  // No processor has both.
  write_file(scratch_ / "other.log", copy_line("jit:sve_512", "") + copy_line("jit:avx512_core", ""));
  const Finished finished = shell("$lf audit other.log");
  EXPECT_EQ(finished.status, 4);
  EXPECT_TRUE(contains(finished.out, "this machine lacks the logged kernel"));
  EXPECT_EQ(status_of("audit other.log --isa " + Processor::of(core_with()).caps().at(0)), 0);
}

TEST_F(Verdicts, AnAuditAsksForTheLogsReleaseUnlessOneWasChosen) {
  // This stand-in has no release to install. Like the real one, it says so unless it is told to be quiet.
  write_file(
      scratch_ / "bin/micromamba",
      "#!/bin/sh\necho \"$@\" >asked\ngrep -qE ' (-q|--quiet) ' asked || echo no such package >&2\nexit 1\n");
  fs::permissions(scratch_ / "bin/micromamba", fs::perms::owner_all);
  write_file(scratch_ / "old.log",
             "onednn_verbose,info,oneDNN v3.0.99 (commit N/A)\n" + copy_line("jit:uni", ""));
  const std::string both =
      "on oneDNN " + Worker::platform_of(core_with()).onednn + ", though the log is of 3.0.99.\n";
  for (const auto& [choice, status] : {std::pair{"LAYOUTFUZZ_KEEP_ONEDNN=1", 0}, {"", 4}}) {
    const Finished finished =
        shell(std::string("PATH=$PWD/bin:$PATH XDG_CACHE_HOME=$PWD/cache ") + choice + " $lf audit old.log");
    EXPECT_EQ(finished.status, status) << finished.err;
    EXPECT_TRUE(finished.out.ends_with(both)) << finished.out;
    ASSERT_EQ(fs::exists(scratch_ / "asked"), status == 4);
    EXPECT_EQ(bool(contains(finished.err, "no such package")), status == 4) << finished.err;
  }
  EXPECT_TRUE(contains(text_of("asked"), "onednn=3.0.99"));
}

TEST_F(Verdicts, ABaselineAcceptsWhatItLeftUncheckedAndNoMore) {
  write_file(scratch_ / "more.log", rnn_line("5") + rnn_line("6"));
  ASSERT_EQ(status_of("audit partly.log --out old"), 4);
  EXPECT_EQ(status_of("audit partly.log --baseline old --out new"), 0);
  EXPECT_EQ(status_of("report new --baseline old"), 0);
  EXPECT_EQ(status_of("audit more.log --baseline old"), 4);
  ASSERT_EQ(status_of("replay no-operator.lf --out replayed"), 4);
  EXPECT_EQ(status_of("replay no-operator.lf --baseline replayed"), 0);
  EXPECT_EQ(status_of("replay flip.lf --subject onednn --baseline replayed"), 4);
}

TEST_F(Verdicts, ABaselineAcceptsNoProblemThatItDidNotRun) {
  ASSERT_EQ(status_of("check $faulty --ops copy --seed 1 --max-findings 1 --out old"), 1);
  ASSERT_EQ(status_of("audit fails.log $faulty --out new"), 1);
  ASSERT_EQ(findings_in(scratch_ / "old").at(0).signature, findings_in(scratch_ / "new").at(0).signature);
  EXPECT_EQ(status_of("audit fails.log $faulty --baseline old"), 1);
  EXPECT_EQ(status_of("report new --baseline old"), 1);
}

TEST_F(Verdicts, AKnownBugDoesNotVouchForTheStepsAfterIt) {
  write_file(scratch_ / "longer.lf", text_of("known/lost-offset.lf") + "z = relu y\n");
  EXPECT_EQ(status_of("replay known $faulty --known known"), 0);
  EXPECT_EQ(status_of("replay longer.lf $faulty --known known"), 4);
  EXPECT_EQ(shell("mv longer.lf known/lost-offset.lf; $lf replay known $faulty --known known").status, 0);
}

TEST_F(Verdicts, AProgramRunsAsItNeedsAndIsSavedSo) {
  const std::string isa = Processor::of(core_with()).caps().at(0),
                    needs = "# needs: --isa " + isa + " --threads 3\n";
  write_file(scratch_ / "needy.lf", needs + text_of("known/lost-offset.lf"));
  ASSERT_EQ(status_of("replay needy.lf $faulty --out out"), 1);
  EXPECT_TRUE(shell("cat out/findings/*/program.lf").out.starts_with(needs));
  EXPECT_TRUE(shell("$lf reduce needy.lf $faulty").out.starts_with(needs));
  EXPECT_TRUE(contains(shell("$lf replay needy.lf $faulty --threads 2").out, isa + ", 2 threads"));

  write_file(scratch_ / "exotic.lf", "# needs: --isa avx99\n" + text_of("relu.lf"));
  for (const std::string command : {"replay", "audit"}) {
    EXPECT_EQ(status_of(command + " exotic.lf"), 4) << command;
    EXPECT_EQ(status_of(command + " exotic.lf --isa " + isa), 0) << command;
  }
}

TEST(Needs, AreReadInAnyCaseAndRefusedIfMisspelt) {
  EXPECT_EQ(
      print(read_needs("a.lf", "# It needs: more\r\nx = array shape=1 #Needs :--ISA=AVX2  --threads 4\r\n")),
      "# needs: --isa avx2 --threads 4\n");
  EXPECT_EQ(print(read_needs("a.lf", "# needs\n")), "");
  for (const char* text :
       {"# needs: --threads 2x", "# needs: --threads", "# needs: --isa mmx", "# needs: isa avx2"})
    EXPECT_THROW(read_needs("a.lf", text), BadInput) << text;
}

TEST_F(Verdicts, AnAuditKeepsItsFolderAndItsFailure) {
  ASSERT_EQ(status_of("audit fails.log $faulty --known known --out out"), 1);
  for (const char* later : {"replay out/findings --known known", "check --seed 1 --programs 20 --ops flip",
                            "fuzz --time 0.2 --guided 0 --ops flip"}) {
    shell(std::string("$lf ") + later + " --out out");
    EXPECT_EQ(status_of("report out"), 1) << later;
  }
  EXPECT_EQ(shell("rm -r out/findings/*; $lf report out").status, 1);
}

TEST_F(Verdicts, AKilledAuditLeavesNoEarlierPassAndLosesNoBaseline) {
  ASSERT_EQ(status_of("audit partly.log --out layoutfuzz-out"), 4);
  ASSERT_EQ(status_of("report layoutfuzz-out --baseline layoutfuzz-out"), 0);
  const Finished second = shell(waiting("audit pipe", "layoutfuzz-out/.earlier-summary.json") +
                                "$lf audit passes.log; status=$?; kill -KILL $!; wait; exit $status");
  EXPECT_EQ(second.status, 2);
  EXPECT_TRUE(contains(second.err, "another command is running"));
  EXPECT_EQ(status_of("report layoutfuzz-out --baseline layoutfuzz-out"), 4);
  for (const char* stale : {"summary.json", "report.html"})
    EXPECT_FALSE(fs::exists(scratch_ / "layoutfuzz-out/" + stale));
  EXPECT_EQ(status_of("audit partly.log --baseline layoutfuzz-out"), 0);
}

TEST_F(Verdicts, AProblemThatNoLongerRunsIsBrokenAndOneThatNeverRanIsUnchecked) {
  // The second stands for a release that lacks an operator, and the third for one that kills the comparison.
  for (const auto& [name, first] : {std::pair{"whole", ""},
                                    {"lacking", R"(set -- "${@/#core/onednn}")"},
                                    {"killer", "[[ $1 == audit ]] && kill -KILL $PPID && exit"}}) {
    write_file(scratch_ / name, std::string("#!/bin/bash\n") + first + "\nexec ./lf \"$@\"\n");
    fs::permissions(scratch_ / name, fs::perms::owner_all);
  }
  const auto compare = [&](const std::string& rest) {
    return status_of("compare --subject core --out out " + rest);
  };
  EXPECT_EQ(compare("./whole ./lacking --workload flip.lf"), 1);
  const Finished report = shell("$lf report out");
  EXPECT_EQ(report.status, 1);
  EXPECT_TRUE(report.out.ends_with("an upgrade breaks something.\n")) << report.out;
  EXPECT_EQ(compare("./whole ./whole --workload partly.log"), 4);
  EXPECT_EQ(compare("./whole ./whole --workload partly.log --baseline out"), 0);
  EXPECT_EQ(compare("./whole ./whole --workload passes.log"), 0);
  EXPECT_EQ(status_of("report out"), 0);
  compare("./killer ./whole --workload passes.log");
  EXPECT_EQ(status_of("report out"), 4);
  EXPECT_FALSE(fs::exists(scratch_ / "out/comparison.json"));
}

TEST_F(Verdicts, PendingFailuresLeaveAReportIncompleteAndCanBeReplayed) {
  ASSERT_EQ(status_of("replay known $faulty --out first"), 1);
  ASSERT_EQ(status_of("check --seed 1 --programs 20 --ops flip --out out"), 0);
  shell("mkdir out/pending; cp first/findings/*/finding.json out/pending/copy-value-0.json");
  EXPECT_EQ(status_of("report out"), 4);
  EXPECT_EQ(status_of("replay out/pending"), 1);
  EXPECT_EQ(status_of("replay out/pending --known known"), 0);
}

TEST_F(Verdicts, NoThreadCountIsOfferedForAMemoryError) {
  // The weight gradient of this log overruns its scratchpad, and happens to be right with 16 threads.
  if (!is_listed_here("conv-weight-gradient-scratchpad")) GTEST_SKIP() << "its bug is not listed here";
  for (const std::string known : {"builtin", "none"}) {
    const Finished finished =
        shell("LAYOUTFUZZ_KEEP_ONEDNN=1 $lf audit " + shell_quoted(source_path("corpus/logs/shortcut.log")) +
              " --isa avx2 --reduce-time 0 --json --known " + known);
    ASSERT_EQ(finished.status, 1) << finished.err;
    const Summary summary = Json::parse(finished.out);
    Index remedies = 0;
    for (const Audited& problem : summary.workload->problems) {
      for (const auto& [change, result] : problem.trials) {
        remedies += result.passes() ? 1 : 0;
        EXPECT_FALSE(result.passes() && change.find("thread") != std::string::npos) << change;
      }
    }
    EXPECT_GT(remedies, 0);
  }
}

TEST_F(Verdicts, ALackOfMemoryIsNoFindingAndNoCrash) {
  if (is_sanitized) GTEST_SKIP() << "AddressSanitizer reserves more addresses than any cap allows";
  Index shortages = 0;
  for (int kib = 60'000; kib <= 220'000; kib += 5'000) {
    const Finished finished = shell("ulimit -v " + std::to_string(kib) + "; $lf audit passes.log");
    // 127 is the loader's, which then runs nothing of the program.
    EXPECT_TRUE(finished.status == 0 || finished.status == 3 || finished.status == 127)
        << kib << " gives " << finished.status << ": " << finished.err;
    shortages += finished.status == 3 ? 1 : 0;
  }
  EXPECT_GT(shortages, 0);
}

}  // namespace
}  // namespace layoutfuzz::test
