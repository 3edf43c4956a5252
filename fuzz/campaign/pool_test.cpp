#include "fuzz/campaign/pool.hpp"

#include <gtest/gtest.h>

#include "harness/testing/support.hpp"

namespace layoutfuzz {
namespace {

// Its program of that index has that feature hash at its last step.
Series series_with_novelty(std::uint64_t index, std::uint32_t feature_hash) {
  Series series{{.offer = {{"relu"}}, .seed = 1}};
  series.novelties = {{index, static_cast<int>(series.program(index).steps.size()) - 1, feature_hash}};
  return series;
}

TEST(Pool, KeepsOnlyTheFirstProgramToDoSomethingUnderEachInstructionSet) {
  const test::Scratch scratch;
  Pool pool(scratch.path());
  const auto parents_after = [&](std::uint64_t index, std::uint32_t feature_hash, const std::string& isa) {
    Series series = series_with_novelty(index, feature_hash);
    pool.renew(series, isa);
    EXPECT_TRUE(series.novelties.empty());
    return series.parents.size();
  };
  EXPECT_EQ(parents_after(0, 7, "avx2"), 1);
  EXPECT_EQ(parents_after(1, 7, "avx2"), 1);
  EXPECT_EQ(parents_after(1, 7, "sse41"), 1);
  EXPECT_EQ(parents_after(2, 8, "avx2"), 2);
  EXPECT_EQ(entries_of(scratch / "avx2").size(), 2);
  EXPECT_EQ(entries_of(scratch / "sse41").size(), 1);
}

TEST(Pool, TakesUpTheSavedProgramsThatAreWholeAndWithinTheOffer) {
  const test::Scratch scratch;
  const std::string saved = "x = array shape=3\ny = relu x\n";
  write_file(scratch / "avx2/good.lf", saved);
  write_file(scratch / "avx2/torn.lf", "x = arr");
  write_file(scratch / "avx2/not-offered.lf", "x = array shape=3\ny = tanh x\n");
  Series series{{.offer = {{"array", "relu"}}}};
  Pool(scratch.path()).renew(series, "avx2");
  ASSERT_EQ(series.parents.size(), 1);
  EXPECT_EQ(print(series.parents[0]), saved);
}

}  // namespace
}  // namespace layoutfuzz
