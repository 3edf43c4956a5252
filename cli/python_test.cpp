// Subjects in an interpreter, with the adapter of docs/example and mistakes that are put into it.
#include <gmock/gmock.h>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

using testing::HasSubstr;

class PythonSubject : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(python_) || run_process({python_, "-c", "import numpy"}).status != 0)
      GTEST_SKIP() << python_ << " has no NumPy";
  }

  Finished run(std::vector<std::string> words) const {
    words.insert(words.begin(), layoutfuzz_program());
    words.insert(words.end(), {"--python", python_});
    return run_process(words);
  }

  // The example, with more in its class.
  std::string adapter_with(const std::string& members) const {
    write_file(scratch_ / "changed.py", read_file(example_, max_program_bytes) + "\n" + members + "\n");
    return scratch_ / "changed.py";
  }

  // The example, which runs that statement after each `abs`.
  std::string adapter_that_runs(const std::string& statement) const {
    return adapter_with(
        "    sound = source\n"
        "    def refusal(self, error): return 'not today' if isinstance(error, NotImplementedError) else "
        "None\n"
        "    def source(self, step): return self.sound(step) + f'\\n" +
        statement + "' * (step.op == 'abs')");
  }

  Finished replay(const std::string& adapter) const {
    write_file(scratch_ / "p.lf", "x = array shape=4\nv = slice x begin=1 end=3\nabs v out=v\n");
    return run({"replay", scratch_ / "p.lf", "--subject", adapter, "--out", scratch_ / "out", "--timeout",
                "2", "--reduce-time", "0"});
  }

  std::string python_ = "/usr/bin/python3";
  std::string example_ = source_path("docs/example/numpy_arrays.py");
  Scratch scratch_;
};

TEST_F(PythonSubject, TheExamplePassesAndSkipsNothing) {
  const Finished finished =
      run({"check", "--subject", example_, "--seed", "1", "--programs", "200", "--out", scratch_.path()});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("(0 skipped) on numpy-arrays"));
  const Finished conformed = run({"conform", "--subject", example_});
  EXPECT_EQ(conformed.status, 0) << conformed.out << conformed.err;
}

TEST_F(PythonSubject, AWrongResultIsReducedToAScriptThatFailsWithoutLayoutfuzz) {
  const std::string adapter = adapter_that_runs("{step.result}[...] *= -1");
  ASSERT_EQ(
      run({"check", "--subject", adapter, "--seed", "1", "--max-findings", "1", "--out", scratch_ / "out"})
          .status,
      1);
  const Finding finding = findings_in(scratch_ / "out").at(0);
  EXPECT_EQ(finding.signature, "changed eltwise value");
  EXPECT_EQ(parse(finding.program).steps.size(), 2) << finding.program;
  EXPECT_THAT(finding.replay, HasSubstr("--python " + python_ + " --subject " + adapter));

  const std::string saved = inputs_under(scratch_ / "out/findings").at(0);
  const std::string script = run({"repro", saved, "--subject", adapter, "--as", "python"}).out;
  EXPECT_THAT(script, testing::Not(HasSubstr("import layoutfuzz")));
  const Finished alone = run_process({python_, "-c", script});
  EXPECT_EQ(alone.status, 1) << script;
  EXPECT_THAT(alone.out, HasSubstr(", and should be "));
  std::string mended = script;
  mended.replace(mended.find("*= -1"), 5, "*= +1");
  EXPECT_EQ(run_process({python_, "-c", mended}).status, 0) << mended;
  EXPECT_THAT(run({"repro", saved, "--subject", adapter, "--as", "issue"}).out,
              HasSubstr("# Wrong result in abs (changed, CPU)\n"));
  // Only a flag may name a file to run.
  EXPECT_EQ(run({"replay", saved, "--out", scratch_ / "again"}).status, 2);
}

TEST_F(PythonSubject, EachWayToFailHasItsKind) {
  for (const auto& [statement, kind] : {std::pair{"x[0] = 99", "bystander"},
                                        {"v = v[:1]", "error"},
                                        {"raise KeyError", "error"},
                                        {"import os; os.abort()", "crash"},
                                        {"import ctypes; ctypes.string_at(0)", "crash"}}) {
    fs::remove_all(scratch_ / "out");
    const Finished finished = replay(adapter_that_runs(statement));
    ASSERT_EQ(finished.status, 1) << statement << finished.out << finished.err;
    EXPECT_EQ(name_of(findings_in(scratch_ / "out").at(0).failure.kind), kind) << statement;
  }
}

// The runner has a generated program whole, and is past a step when the oracle judges it.
TEST_F(PythonSubject, AGeneratedProgramEndsWithItsFirstFailure) {
  for (
      const auto& [statement, kind] :
      {std::pair{"import os; os.abort()", "crash"},
       {"raise KeyError", "error"},
       {R"(import os; "spoilt" in dir() and os.abort(); spoilt = {step.result}.size; {step.result}[...] -= 1)",
        "value"}}) {
    fs::remove_all(scratch_ / "out");
    const Finished finished =
        run({"check", "--subject", adapter_that_runs(statement), "--seed", "1", "--programs", "20", "--ops",
             "abs", "--reduce-time", "0", "--out", scratch_ / "out"});
    ASSERT_EQ(finished.status, 1) << statement << finished.out << finished.err;
    for (const Finding& finding : findings_in(scratch_ / "out")) {
      EXPECT_EQ(name_of(finding.failure.kind), kind) << finding.program;
      EXPECT_EQ(parse(finding.program).steps.at(finding.failure.step).op->name, "abs") << finding.program;
    }
  }
}

TEST_F(PythonSubject, AHangIsAFinding) {
  EXPECT_EQ(replay(adapter_that_runs("while True: pass")).status, 1);
  EXPECT_EQ(findings_in(scratch_ / "out").at(0).failure.kind, FindingKind::hang);
}

TEST_F(PythonSubject, ARefusalIsACountedSkip) {
  const Finished finished = replay(adapter_that_runs("raise NotImplementedError"));
  EXPECT_EQ(finished.status, 4) << finished.out << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("refused: not today"));
}

TEST_F(PythonSubject, ProgramsThatRunByTurnsAreJudgedAsOthersAre) {
  const auto check = [&](const std::string& more, const std::string& out) {
    const std::string adapter = adapter_that_runs("{step.result}[...] *= -1");
    write_file(adapter, read_file(adapter, max_program_bytes) + more);
    const std::string text = run({"check", "--subject", adapter, "--seed", "1", "--programs", "60",
                                  "--reduce-time", "0", "--out", scratch_ / out})
                                 .out;
    const std::size_t start = text.find("  operators");
    return text.substr(start, text.find("report:") - start);
  };
  const std::string alone = check("", "alone");
  EXPECT_THAT(alone, HasSubstr("changed eltwise value"));
  EXPECT_EQ(check("    programs_at_once = 8\n"
                  "    def compile_together(self, pause):\n"
                  "        import numpy\n"
                  "        add = numpy.add\n"
                  "        numpy.add = lambda *given, out: pause() or add(*given, out=out)\n"
                  "        return lambda: open(r'" +
                      scratch_ / "paused" + "', 'w').close()\n",
                  "by-turns"),
            alone);
  EXPECT_TRUE(fs::exists(scratch_ / "paused"));
}

TEST_F(PythonSubject, AProgramThatStaysInASlowPackageIsACountedSkip) {
  write_file(scratch_ / "algebra.py", "def think():\n    while True: pass\n");
  const std::string adapter = adapter_that_runs("import algebra; algebra.think()");
  write_file(adapter, read_file(adapter, max_program_bytes) +
                          "    programs_at_once = 8\n"
                          "    slow_packages = ['algebra']\n"
                          "    def compile_together(self, pause): return lambda: None\n");
  const Finished finished = run({"check", "--subject", adapter, "--seed", "1", "--programs", "2", "--ops",
                                 "abs", "--timeout", "3", "--out", scratch_ / "out"});
  EXPECT_THAT(finished.out, HasSubstr("given up: too long in algebra"));
  EXPECT_THAT(finished.out, HasSubstr("findings: 0 new"));
}

TEST_F(PythonSubject, WhatAFailureHasSpoiltReachesNoLaterProgram) {
  const std::string adapter = adapter_that_runs(
      R"(import os; getattr(os, "spoilt", 0) and os.abort(); os.spoilt = {step.result}.size; {step.result}[...] -= 1)");
  run({"check", "--subject", adapter, "--seed", "1", "--programs", "20", "--ops", "abs", "--reduce-time", "0",
       "--out", scratch_ / "out"});
  const std::vector<Finding> findings = findings_in(scratch_ / "out");
  EXPECT_FALSE(findings.empty());
  for (const Finding& finding : findings)
    EXPECT_NE(finding.failure.kind, FindingKind::crash) << finding.program;
}

TEST_F(PythonSubject, WhatIsMissingOrWrongIsNamed) {
  const auto expect = [](const Finished& finished, int status, const std::string& words) {
    EXPECT_EQ(finished.status, status) << words;
    EXPECT_THAT(finished.err, HasSubstr(words));
  };
  expect(run_process({layoutfuzz_program(), "generate", "--subject", "jax", "--python", scratch_ / "python"}),
         2, "there is no interpreter");
  expect(replay(scratch_ / "absent.py"), 2, "there is no file");
  expect(replay(adapter_with("    library = 'absent_library'")), 3,
         "has no module absent_library. Install it");
  expect(replay(adapter_with("    offer = Offer(['abs'], views=['slices'])")), 2,
         "'slices', which is not a view");
  expect(replay(adapter_with("    def")), 2, "SyntaxError");
  expect(replay(adapter_with("    def source(self, step): return step.nothing")), 3, "AttributeError");
}

TEST_F(PythonSubject, TheFrameworksProgramsNeedNoFrameworkAndPassOnTheCore) {
  for (const std::string subject : {"torch-strided", "torch-mkldnn", "torch-frozen", "jax", "tensorflow"}) {
    const Finished made = run(
        {"generate", "--subject", subject, "--seed", "1", "--programs", "40", "--out", scratch_ / subject});
    ASSERT_EQ(made.status, 0) << made.err;
    std::string all;
    for (const fs::path& file : inputs_under(scratch_ / subject)) all += read_file(file, max_program_bytes);
    EXPECT_EQ(all.find("spelling=") != std::string::npos, subject != "torch-mkldnn") << subject;
    const Finished replayed =
        run({"replay", scratch_ / subject, "--subject", "core", "--out", scratch_ / "out"});
    EXPECT_THAT(replayed.out, HasSubstr("findings: 0 new")) << subject;
  }
}

TEST_F(PythonSubject, TwoInterpretersAreCompared) {
  const std::string newer = scratch_ / "python-newer";
  write_file(newer, "#!/bin/sh\nFLAWED=1 exec " + python_ + " \"$@\"\n");
  fs::permissions(newer, fs::perms::owner_all);
  const std::string adapter = adapter_that_runs(R"(import os; {step.result}[...] += "FLAWED" in os.environ)");
  const Finished finished =
      run_process({layoutfuzz_program(), "compare", python_, newer, "--subject", adapter, "--ops", "abs",
                   "--time", "2", "--seed", "1", "--out", scratch_ / "out"});
  EXPECT_EQ(finished.status, 1) << finished.out << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("changed eltwise value"));
}

}  // namespace
}  // namespace layoutfuzz::test
