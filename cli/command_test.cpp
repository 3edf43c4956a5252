// `audit -- COMMAND`, as far as it needs no PyTorch.
#include <gmock/gmock.h>

#include "harness/support/process.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

// The script finds this program as $LF, and cli/testing/user.cpp as $USERS.
Finished in_shell(const std::string& script) {
  const test::Scratch scratch;
  const fs::path program = test::layoutfuzz_program();
  return run_process({"env", "LF=" + program.string(), "USERS=" + program.string() + "-user", "sh", "-c",
                      "cd \"$0\" && " + script, scratch / ""});
}

TEST(Command, KeepsItsInputAndOutputAndIsChecked) {
  const Finished run = in_shell(R"(echo 41 | "$LF" audit -- "$USERS")");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.out, "42\n");
  EXPECT_THAT(run.err, HasSubstr("What your model asks of oneDNN passes (1 of 1 problem checked)"));
}

TEST(Command, HasItsChildrenSeenWhereverTheirOutputGoes) {
  const Finished run = in_shell(R"x("$LF" audit -- sh -c 'echo "$1 $(echo 1 | "$USERS")"' - --time)x");
  EXPECT_EQ(run.out, "--time 2\n");
  EXPECT_THAT(run.err, HasSubstr("1 of 1 problem checked"));
}

TEST(Command, StillShowsTheLogThatItsUserAskedFor) {
  const Finished run = in_shell(R"(echo 1 | ONEDNN_VERBOSE=1 "$LF" audit -- "$USERS")");
  EXPECT_THAT(run.out, HasSubstr("exec,cpu,reorder"));
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST(Command, ThatDoesNotEndWellIsCheckedButIsNoPass) {
  for (const auto& [mode, how] : {std::pair{"fails", "exited with status 7"},
                                  {"crashes", "died of the signal 9"},
                                  {"waits", "died of the signal 15"}}) {
    const Finished run = in_shell(std::string(R"(echo 1 | "$LF" audit -- "$USERS" )") + mode);
    EXPECT_EQ(run.status, 4) << run.err;
    EXPECT_THAT(run.err, HasSubstr(how));
    EXPECT_THAT(run.err, HasSubstr("1 of 1 problem checked"));
    EXPECT_THAT(run.err, Not(HasSubstr("passes")));
  }
}

TEST(Command, ThatShowsNothingIsNoPass) {
  const Finished run = in_shell(R"("$LF" audit -- true)");
  EXPECT_EQ(run.status, 4);
  EXPECT_THAT(run.err, HasSubstr("Nothing was checked. This is no pass"));
}

TEST(Command, LeavesStandardOutputToTheJson) {
  const Finished run = in_shell(R"(echo 41 | "$LF" audit --json -- "$USERS" fails)");
  EXPECT_THAT(run.err, HasSubstr("42\n"));
  EXPECT_EQ(parse_json(run.out)["workload"]["doubts"].size(), 1);
}

TEST(Command, BecomesASuite) {
  const Finished run = in_shell(R"(echo 1 | "$LF" import --out suite -- "$USERS" && "$LF" audit suite)");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr("1 program in suite"));
}

TEST(Command, ThatIsMissingOrComesWithFilesIsBadInput) {
  for (const char* words : {"-- ./absent", "--", "model.log -- true", "--isa none -- touch ran"}) {
    const Finished run = in_shell(std::string(R"("$LF" audit )") + words + "; echo $?; ls");
    EXPECT_EQ(run.out, "2\n") << words << ": " << run.err;
  }
}

}  // namespace
}  // namespace layoutfuzz::cli
