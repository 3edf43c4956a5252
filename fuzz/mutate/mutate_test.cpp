#include "fuzz/mutate/mutate.hpp"

#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "fuzz/generate/generate.hpp"
#include "harness/subjects/builtin.hpp"

namespace layoutfuzz {
namespace {

testing::AssertionResult is_valid(const Program& program) {
  try {
    validate(parse(print(program)), mutation_limits);
    return testing::AssertionSuccess();
  } catch (const InvalidProgram& error) {
    return testing::AssertionFailure() << error.line << ": " << error.what() << "\n" << print(program);
  }
}

// No generated program has these values, so they show that a program descends from one that had them.
const std::string mark = "values=77,78,79";
const std::string marked = "x = array shape=2x3 " + mark + "\no = array shape=2x3\nrelu x alpha=2 out=o\n";

bool is_marked(const Program& program) { return print(program).find(mark) != std::string::npos; }

TEST(Mutate, HandsItsInputDownThroughValidGenerations) {
  for (const SubjectType& subject : builtin_subjects()) {
    std::set<std::string> heirs;
    Program program = parse(marked);
    for (std::uint64_t seed = 0; seed < 500; ++seed) {
      if (seed % 25 == 0) program = parse(marked);
      const Program mutant = mutate(program, subject.offer, seed);
      ASSERT_TRUE(is_valid(mutant)) << subject.name << ", seed " << seed;
      if (is_marked(mutant)) heirs.insert(print(program = mutant));
    }
    // Seven in ten are new programs by design, and some edits lose the mark.
    EXPECT_GT(heirs.size(), 100) << subject.name;
    EXPECT_LT(heirs.size(), 200) << subject.name;
  }
}

TEST(Mutate, GetsValidProgramsFromEveryMutatorOnGeneratedOnes) {
  for (const SubjectType& subject : builtin_subjects()) {
    std::map<std::string_view, std::uint64_t> before;
    for (const Mutator& mutator : mutators()) before[mutator.name] = mutator.yielded;
    const auto is_idle = [&](const Mutator& mutator) {
      const bool needs_graphs = mutator.name == "graph" || mutator.name == "constant";
      return mutator.yielded == before[mutator.name] &&
             (!needs_graphs || offers(subject.offer, Extension::graphs)) &&
             (mutator.name != "result" || offers(subject.offer, Extension::results));
    };
    for (std::uint64_t seed = 0; seed < 800 || (seed < 8000 && std::ranges::any_of(mutators(), is_idle));
         ++seed) {
      ASSERT_TRUE(is_valid(mutate(generate(subject.offer, seed, 0), subject.offer, seed)))
          << subject.name << ", seed " << seed;
    }
    for (const Mutator& mutator : mutators())
      EXPECT_FALSE(is_idle(mutator)) << subject.name << ", " << mutator.name;
  }
}

TEST(Mutate, KeepsWhatIsValidOfNonsenseAndMakesAProgramOfNothing) {
  for (const std::string& text :
       {std::string(), std::string("y = relu missing"), marked + "y = conv x x\nread y"}) {
    int heirs = 0;
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      const Program program = mutate(parse(text), {}, seed);
      EXPECT_TRUE(is_valid(program));
      EXPECT_FALSE(program.steps.empty());
      heirs += is_marked(program) ? 1 : 0;
    }
    EXPECT_EQ(heirs > 10, text.starts_with(marked)) << heirs << " of\n" << text;
  }
}

TEST(Mutate, DependsOnItsInputAndItsSeedAlone) {
  const Program program = parse(marked), other = generate({}, 1, 0);
  std::set<std::string> texts;
  int differing = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const std::string text = print(mutate(program, {}, seed));
    differing += print(mutate(other, {}, seed)) != text ? 1 : 0;
    EXPECT_EQ(print(mutate(program, {}, seed)), text);
    texts.insert(text);
  }
  EXPECT_GT(texts.size(), 40);
  EXPECT_GT(differing, 12);
}

// What each mutator must make of `marked`, among other things: a program that holds this text. The arrays
// keep their names, but in a splice.
struct Effect {
  std::string text;
  bool adds_steps = false;
  std::string start = marked;  ///< if `marked` has no place for the edit
};
const std::string called = marked + "graph f p\n  q = relu p\n  return q\ny = call f x\nz = call f x\n";
const std::map<std::string_view, Effect> effects{
    {"key", {"relu x alpha=3 out=o\n"}},
    {"dim", {"x = array shape=2x17 " + mark + "\no = array shape=2x17\n"}},
    {"threshold", {"x = array shape=2x257 " + mark + "\no = array shape=2x257\n"}},
    {"embed", {"x = slice parent axis=1 begin=1 end=4\n", true}},
    {"windows", {"parent = array shape=4 " + mark + "\nx = unfold parent size=3\n", true}},
    {"values", {"x = array shape=2x3 range=-300,300"}},
    {"operand", {"relu o alpha=2 out=o\n"}},
    {"request", {"relu x alpha=2 out=o req=add\n"}},
    {"result",
     {"y,-,result = batch_norm_grad", false, marked + "c = array shape=3\ny = batch_norm_grad x o c c c\n"}},
    {"operator", {"\nelu x alpha=2 out=o\n"}},
    {"post-op", {"relu x alpha=2 out=o post=mul:x\n"}},
    {"attribute", {"copy x src_scales=attribute:2 out=o\n", true, marked + "copy x out=o\n"}},
    {"blocks", {"src_scales=s:3 ", false, marked + "s = array shape=3\ncopy x src_scales=s:2 out=o\n"}},
    {"graph",
     {"graph f p\n  q = relu p post=mul:p\n  return q\ny = call f x\nz = call f x\n", false, called}},
    {"constant", {"graph f p constant=p\n", false, called}},
    {"repeat", {"relu x alpha=2 out=o\nrelu x alpha=2 out=o\n", true}},
    {"simplify", {"relu x out=o\n"}},
    {"continue", {marked, true}},
    {"splice", {"x0 = array shape=2x3 " + mark + "\nx1 = array shape=2x3\nrelu x0 alpha=2 out=x1\n", true}},
};

class EachMutator : public testing::TestWithParam<std::size_t> {};

TEST_P(EachMutator, MakesItsEditAndCountsItsYield) {
  const Mutator& mutator = mutators()[GetParam()];
  ASSERT_TRUE(effects.contains(mutator.name)) << "add the effect of " << mutator.name << " above";
  const Effect& effect = effects.at(mutator.name);
  const Program program = parse(effect.start);
  const Offer offer = Offer::everything();
  const std::uint64_t tried = mutator.tried, yielded = mutator.yielded;
  std::uint64_t tries = 0, mutants = 0;
  bool seen = false;
  for (Random random(1); tries < 50 || (tries < 3000 && !seen); ++tries) {
    const std::optional<Program> mutant = mutated_by(mutator, program, offer, random);
    if (!mutant) continue;
    ++mutants;
    const std::string text = print(*mutant);
    ASSERT_TRUE(is_valid(*mutant));
    ASSERT_NE(text, print(program));
    ASSERT_EQ(mutant->steps.size() > program.steps.size(), effect.adds_steps) << text;
    seen = seen || text.find(effect.text) != std::string::npos;
  }
  EXPECT_TRUE(seen) << effect.text;
  EXPECT_EQ(mutator.tried - tried, tries);
  EXPECT_EQ(mutator.yielded - yielded, mutants);
  const std::string line = "mutator " + std::string(mutator.name) + ": " + std::to_string(yielded + mutants) +
                           " of " + std::to_string(tried + tries) + " tries";
  EXPECT_NE(mutator_yields().find(line), std::string::npos) << mutator_yields();
}

INSTANTIATE_TEST_SUITE_P(Mutators, EachMutator, testing::Range<std::size_t>(0, mutators().size()),
                         [](const testing::TestParamInfo<std::size_t>& row) {
                           std::string name(mutators()[row.param].name);
                           std::replace(name.begin(), name.end(), '-', '_');
                           return name;
                         });

TEST(Splice, StaysValid) {
  for (std::uint64_t seed = 0; seed < 200; ++seed)
    ASSERT_TRUE(is_valid(splice(generate({}, seed, 0), generate({}, seed, 1), seed))) << "seed " << seed;
}

TEST(Splice, GoesOnWithArraysOfTheFirstProgram) {
  const Program first = parse("x = array shape=2x8x2 layout=aBc8b"),
                second = parse("x = array shape=4\ny = relu x");
  bool joined = false;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Program both = splice(first, second, seed);
    joined = joined || both.steps.back().inputs == std::vector{both.steps.front().result()};
  }
  EXPECT_TRUE(joined);
}

}  // namespace
}  // namespace layoutfuzz
