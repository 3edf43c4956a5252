// `conform` on sound adapters, and on those of targets/broken.cpp.
#include "fuzz/entry/entry.hpp"
#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

Finished conform(const std::string& flaw) {
  return run_process({built_program("layoutfuzz-broken"), "conform", "--subject", flaw, "--timeout",
                      flaw == "hangs" ? "3" : "60"});
}

TEST(Conform, PassesTheBuiltInSubjects) {
  const Finished finished = run_process({layoutfuzz_program(), "conform"});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_TRUE(contains(finished.out, "core conforms"));
  EXPECT_TRUE(contains(finished.out, "onednn conforms"));
}

TEST(Conform, LeavesABugOfTheLibraryToTheFuzzer) {
  const Finished finished = conform("has-a-bug");
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  const Scratch scratch;
  const Finished found = run_process({built_program("layoutfuzz-broken"), "check", "--seed", "1",
                                      "--max-findings", "1", "--out", scratch.path()});
  EXPECT_EQ(found.status, 1) << found.out << found.err;
  EXPECT_TRUE(contains(found.out, "replay: layoutfuzz-broken replay "));
}

TEST(Conform, NamesEachMistakeAndItsCure) {
  const struct {
    const char *flaw, *check, *advice;
  } cases[]{
      {"misspells", "the offer", "'rleu' is no operator"},
      {"contradicts", "the offer", "contradicts Overlap::none"},
      {"makes-nothing", "one array", "skips a row-major array of every type"},
      {"blind", "one array", "Implement one of them"},
      {"crashes", "one array", "make() "},
      {"hangs", "one array", "make() does not return"},
      {"keeps-arrays", "clear", "clear() must release every array"},
      {"counts-arrays", "ids", "which has gaps"},
      {"empty-reason", "ids", "with an empty reason"},
      {"throws-on-rank-0", "round trips", "make() throws \"no scalars\""},
      {"misplaces-values", "round trips", "make() must copy row-major values"},
      {"narrows", "round trips", "through a narrower type"},
      {"ignores-layouts", "inspect", "must use the layout that it is given"},
      {"wrong-strides", "inspect", "strides in elements"},
      {"no-strides", "inspect", "Give each dim a stride"},
      {"inspects-views", "inspect", "Describe the whole storage"},
      {"reads-parents", "views", "its elements alone"},
      {"copies-views", "aliasing", "declare Aliasing::loose"},
      {"skips-late", "skips change nothing", "before anything is written"},
      {"moody", "determinism", "runs one time and is skipped another"},
      {"refuses-by-turns", "determinism", "must depend on the call alone"},
      {"lacks-a-type", "declared is offered", "declares the type s32, but no step with it runs"},
      {"lacks-an-operator", "declared is offered", "declares `relu`, but no step with it runs (\"no relu\")"},
      {"lacks-a-request", "declared is offered", "declares req=add, but"},
      {"cannot-run-an-operator", "declared is offered", "declares `relu`, but no step with it passes"},
      {"no-room", "declared is offered", "declares `conv`, but no generated program gets to it"},
  };
  for (const auto& one : cases) {
    const Finished finished = conform(one.flaw);
    SCOPED_TRACE(one.flaw + ("\n" + finished.out) + finished.err);
    EXPECT_EQ(finished.status, 1);
    std::string line = one.check;
    line.resize(23, ' ');
    EXPECT_TRUE(contains(finished.out, line + "FAILED"));
    EXPECT_TRUE(contains(finished.out, one.advice));
  }
}

TEST(Subjects, NeedANameOfTheirOwnAndAWayToBeCreated) {
  const auto create = [](const std::string& /*fault*/) { return nullptr; };
  EXPECT_THROW(checked_subjects({}), BadInput);
  EXPECT_THROW(checked_subjects({{.name = "a"}}), BadInput);
  EXPECT_THROW(checked_subjects({{.name = "a/b", .create = create}}), BadInput);
  EXPECT_THROW(checked_subjects({{.name = "a", .create = create}, {.name = "a", .create = create}}),
               BadInput);
  EXPECT_EQ(checked_subjects({{.name = "a", .create = create}})[0].platform().onednn, "");
}

}  // namespace
}  // namespace layoutfuzz::test
