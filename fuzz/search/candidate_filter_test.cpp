#include "fuzz/search/candidate_filter.hpp"

#include <memory>

#include <gtest/gtest.h>

namespace layoutfuzz {
namespace {

// A sort of candidate: how often it comes, how long it runs, and whether it passes.
struct Sort {
  int weight;
  double seconds = 1e-3;
  bool passes = true;
  double price = 1;
};

// The share of each sort's candidates that is taken.
std::vector<double> shares_taken(const std::vector<Sort>& sorts) {
  const auto filter = std::make_unique<CandidateFilter>();
  std::vector<int> weights;
  weights.reserve(sorts.size());
  for (const Sort& sort : sorts) weights.push_back(sort.weight);
  std::vector<double> offered(sorts.size()), taken(sorts.size());
  Random random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto feature_hash = static_cast<std::uint32_t>(random.weighted(weights));
    const Candidate candidate{.kernels = {feature_hash},
                              .feature_hashes = {feature_hash},
                              .work = 1,
                              .price = sorts[feature_hash].price};
    ++offered[feature_hash];
    if (!filter->takes(candidate, random)) continue;
    ++taken[feature_hash];
    if (sorts[feature_hash].passes) filter->passed(candidate, sorts[feature_hash].seconds);
  }
  for (std::size_t i = 0; i < sorts.size(); ++i) taken[i] /= offered[i];
  return taken;
}

TEST(CandidateFilter, TakesAllOfARareMarkAndSomeOfACommonOne) {
  const std::vector<double> shares = shares_taken({{99}, {1}});
  EXPECT_NEAR(shares[0], 0.7, 0.05);
  EXPECT_GT(shares[1], 0.98);
}

TEST(CandidateFilter, SeldomTakesWhatAlwaysFailsButNeverStops) {
  const std::vector<double> shares = shares_taken({{90}, {.weight = 10, .passes = false}});
  EXPECT_LT(shares[1], 0.02);
  EXPECT_GT(shares[1], 0.002);
}

TEST(CandidateFilter, GivesSlowAndDearCandidatesFewerRuns) {
  const std::vector<double> shares =
      shares_taken({{1}, {.weight = 1, .seconds = 0.1}, {.weight = 1, .price = 5}});
  EXPECT_GT(shares[0], 20 * shares[1]);
  EXPECT_GT(shares[0], 2 * shares[2]);
}

TEST(CandidateFilter, TakesNothingThatReachesNoKernel) {
  Random random(1);
  EXPECT_FALSE(std::make_unique<CandidateFilter>()->takes({}, random));
}

}  // namespace
}  // namespace layoutfuzz
