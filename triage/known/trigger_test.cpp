#include "triage/known/trigger.hpp"

#include <gtest/gtest.h>

#include "fuzz/generate/generate.hpp"
#include "harness/subjects/builtin.hpp"
#include "triage/known/known.hpp"

namespace layoutfuzz::test {
namespace {

Failing at_last_step(const Program& program) {
  return {program, {.step = static_cast<int>(program.steps.size()) - 1}};
}

// What the edit has added, and the last step.
std::string edited(const std::string& text, const std::string& term) {
  const Edited result = without_trigger(at_last_step(parse(text)), term);
  if (!result.program) return result.had_trigger ? "invalid" : "no trigger";
  std::string changes;
  for (const Step& step : result.program->steps) {
    if (print(parse(text)).find(print(step) + "\n") == std::string::npos)
      changes += (changes.empty() ? "" : "; ") + print(step);
  }
  return changes;
}

TEST(Trigger, EachEditChangesOnlyWhatItsTermNames) {
  const std::string view = "p = array shape=4x2 dtype=s8 layout=ba\nx = slice p begin=1 end=3\n",
                    plain = "x = array shape=2x4\nc = array shape=1x4\n";
  const std::vector<std::array<std::string, 3>> rows{
      {view + "y = relu x", "in0:offset", "x = slice p begin=1 end=3 via=pointer"},
      {view + "y = relu x", "in0:view", "edit0 = copy x layout=ba fallback=1; y = relu edit0"},
      {view + "y = relu x", "in0:layout", "edit0 = copy x layout=ab fallback=1; y = relu edit0"},
      {view + "y = relu x", "in0:s8",
       "edit0 = copy p dtype=f32 layout=ba fallback=1; edit1 = slice edit0 begin=1 end=3; y = relu edit1"},
      {view + "y = relu x", "out:offset|post=*|in0:blocked", "no trigger"},
      {plain + "y = relu x post=exp,ge:c", "post=compare", "y = relu x post=exp,add:c"},
      {plain + "y = relu x post=exp,ge:c", "post=binary", "y = relu x post=exp"},
      {plain + "y = relu x post=exp,exp", "twice=exp", "y = relu x post=exp"},
      {plain + "y = add x c", "in1:broadcast",
       "edit0_view = expand c shape=2x4; edit0 = copy edit0_view layout=ab fallback=1; y = add x edit0"},
      {plain + "y = add x x", "in1:broadcast", "no trigger"},
      {plain + "relu x out=x", "overlap", "edit0 = copy x layout=ab fallback=1; relu x out=edit0"},
      {plain + "y = relu x alpha=2", "key:alpha", "y = relu x"},
      {plain + "y = relu x", "in0.-1<8", "x = array shape=2x8"},
      {plain + "y = relu x", "in0.0>2", "no trigger"},
      {plain + "y = relu x", "in0.*%3", "x = array shape=3x6"},
      {plain + "y = copy x src_scales=c:2", "src_scales=*", "edit0 = array shape=1 values=2; y = copy x"},
  };
  for (const auto& [program, term, changes] : rows) EXPECT_EQ(edited(program, term), changes) << term;
}

TEST(Trigger, EditsLeaveGeneratedProgramsValid) {
  std::set<std::string> terms;
  for (const KnownBug& bug : load_known("builtin")) terms.insert(bug.trigger.begin(), bug.trigger.end());
  const Offer offer = builtin_subjects().at(1).offer;
  int edits = 0;
  for (std::uint64_t index = 0; index < 60; ++index) {
    Program program = generate(offer, 1, index);
    while (!program.steps.empty() && !program.steps.back().op->computes()) program.steps.pop_back();
    if (program.steps.empty()) continue;
    for (const std::string& term : terms) {
      const std::optional<Program> without = without_trigger(at_last_step(program), term).program;
      if (!without) continue;
      ++edits;
      EXPECT_NO_THROW(validate(parse(print(*without)))) << term << "\n" << print(program);
      EXPECT_EQ(without->steps.back().op->family, program.steps.back().op->family);
    }
  }
  EXPECT_GT(edits, 500);
}

TEST(Trigger, ThatNoEditTakesAwayIsRefused) {
  const auto parsed = [](const std::string& header) {
    return parse_known("bug.lf", header + "\nx = array shape=1");
  };
  EXPECT_EQ(parsed("# match: op=relu\n# trigger: in0:offset|*:[su]8 threaded").trigger.size(), 2);
  for (const char* term : {"kind=value", "!in0:offset", "in0:purple", "in0.1<0", "threaded|overlap"})
    EXPECT_THROW(parsed(std::string("# match: op=relu\n# trigger: ") + term), BadInput) << term;
  EXPECT_THROW(parsed("# trigger: overlap"), BadInput);
}

}  // namespace
}  // namespace layoutfuzz::test
