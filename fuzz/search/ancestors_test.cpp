#include "fuzz/search/ancestors.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include <gtest/gtest.h>

#include "fuzz/generate/generate.hpp"

namespace layoutfuzz {
namespace {

// The genes have the number of the one feature hash as their seed.
void run(Experience& experience, std::uint32_t feature_hash, double seconds) {
  const Candidate candidate{.kernels = {feature_hash}, .feature_hashes = {feature_hash}, .work = 1};
  for (Random random(1); !experience.filter.takes(candidate, random);) continue;
  experience.ancestors.note(candidate, {feature_hash}, experience.filter);
  experience.filter.passed(candidate, seconds);
}

Index picks_of(std::uint64_t seed, Experience& experience, int rounds) {
  Random random(1);
  Index picks = 0;
  for (int round = 0; round < rounds; ++round)
    picks += std::ranges::count(experience.ancestors.pick(1, experience.filter, random), seed, &Genes::seed);
  return picks;
}

TEST(Ancestors, TheRareOneIsPickedUntilItHasHadItsShare) {
  const auto experience = std::make_unique<Experience>();
  run(*experience, 1, 1);
  run(*experience, 2, 1e-3);
  EXPECT_EQ(picks_of(2, *experience, 50), 50);
  picks_of(2, *experience, 10'000);
  EXPECT_GT(picks_of(1, *experience, 1000), 100);
}

TEST(Ancestors, EachInstructionSetHasItsOwn) {
  const auto experience = std::make_unique<Experience>();
  experience->ancestors.use_isa("avx2");
  run(*experience, 1, 1e-3);
  experience->ancestors.use_isa("sse41");
  EXPECT_EQ(picks_of(1, *experience, 5), 0);
  experience->ancestors.use_isa("avx2");
  EXPECT_EQ(picks_of(1, *experience, 5), 5);
}

TEST(Ancestors, AnyBytesWillDo) {
  const auto experience = std::make_unique<Experience>();
  std::memset(static_cast<void*>(experience.get()), 0xFF, sizeof(Experience));
  Random random(1);
  EXPECT_TRUE(experience->ancestors.pick(10, experience->filter, random).empty());
}

TEST(Genes, ARelativeMostlyKeepsTheOperatorAndTheTypeButIsAnotherProgram) {
  Offer offer;
  offer.single_kernels = true;
  offer.operators = {"conv", "pool", "matmul", "softmax"};
  const auto operator_and_type = [](const Program& program) {
    Checker checker({HUGE_VAL, HUGE_VAL});
    for (const Step& step : program.steps) {
      const Call call = checker.add(step);
      if (step.op->computes() && step.op->name != "copy") return std::pair(step.op, call.inputs[0]->dtype);
    }
    throw std::logic_error("no operator");
  };
  Random random(1);
  int alike = 0, same = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Program ancestor = generate_step(offer, {seed}),
                  relative = generate_step(offer, Genes{seed}.varied(random));
    alike += operator_and_type(ancestor) == operator_and_type(relative) ? 1 : 0;
    same += print(ancestor) == print(relative) ? 1 : 0;
  }
  EXPECT_GT(alike, 160);
  EXPECT_LT(same, 30);
}

}  // namespace
}  // namespace layoutfuzz
