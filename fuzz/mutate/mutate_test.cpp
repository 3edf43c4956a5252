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

TEST(Mutate, StaysValidAndKeepsChangingOverManyGenerations) {
  for (const SubjectType& subject : builtin_subjects()) {
    std::set<std::string> texts;
    Program program;
    for (std::uint64_t seed = 0; seed < 500; ++seed) {
      program = mutate(seed % 20 == 0 ? generate(subject.offer, seed, 0) : program, subject.offer, seed);
      ASSERT_TRUE(is_valid(program)) << subject.name << ", seed " << seed;
      texts.insert(print(program));
    }
    EXPECT_GT(texts.size(), 450) << subject.name;
  }
}

TEST(Mutate, MakesAValidProgramOfNothingAndOfNonsense) {
  for (const char* text : {"", "y = relu missing", "x = array shape=2x3\ny = conv x x\nread y"}) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      const Program program = mutate(parse(text), {}, seed);
      EXPECT_TRUE(is_valid(program));
      EXPECT_FALSE(program.steps.empty());
    }
  }
}

TEST(Mutate, DependsOnItsSeed) {
  const Program program = generate({}, 1, 0);
  std::set<std::string> texts;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::string text = print(mutate(program, {}, seed));
    EXPECT_EQ(print(mutate(program, {}, seed)), text);
    texts.insert(text);
  }
  EXPECT_GT(texts.size(), 10);
}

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
    joined = joined || both.steps.back().inputs == std::vector{both.steps.front().result};
  }
  EXPECT_TRUE(joined);
}

}  // namespace
}  // namespace layoutfuzz
