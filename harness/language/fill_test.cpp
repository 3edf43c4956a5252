#include <set>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/fill.hpp>

namespace layoutfuzz {
namespace {

using Values = std::vector<double>;

Values filled(const std::string& line, DType dtype = DType::f32) {
  const Step step = parse(line).steps.at(0);
  return fill(step, dtype, count(step.integers("shape")));
}

// These are part of the format: if they change, every saved program means something else.
TEST(Fill, NeverChanges) {
  EXPECT_EQ(filled("x = array shape=8"), (Values{-6, 11, -1, 0, -2, -3, 10, 7}));
  EXPECT_EQ(filled("x = array shape=6 fill=1", DType::u8), (Values{15, 8, 24, 10, 16, 13}));
  EXPECT_EQ(filled("x = array shape=6 fill=7 range=-3,5 multiple=2"), (Values{4, 0, 2, -2, 2, 0}));
}

TEST(Fill, DependsOnTheNameOrTheSeedAndNotOnTheLayout) {
  const Values x = filled("x = array shape=8");
  EXPECT_NE(filled("y = array shape=8"), x);
  EXPECT_EQ(filled("y = array shape=2x4 layout=AB8b8a fill=4245442695"), x);
}

TEST(Fill, RepeatsNoNumberUntilAllAreUsed) {
  const Values values = filled("x = array shape=50");
  for (const int first : {0, 25}) {
    const std::set<double> round(values.begin() + first, values.begin() + first + 25);
    EXPECT_EQ(round.size(), 25);
    EXPECT_EQ(*round.begin(), -12);
    EXPECT_EQ(*round.rbegin(), 12);
  }
}

TEST(Fill, KeepsLargeArraysSmallerStill) {
  const Values values = filled("x = array shape=1048577");
  EXPECT_EQ(std::set<double>(values.end() - 20, values.end()), (std::set<double>{-2, -1, 0, 1, 2}));
}

TEST(Fill, RepeatsListedValuesAndRoundsToTheType) {
  EXPECT_EQ(filled("x = array shape=5 values=259,0.5", DType::bf16), (Values{260, 0.5, 260, 0.5, 260}));
  for (const double value : filled("x = array shape=20 range=600,1000", DType::bf16))
    EXPECT_TRUE(value >= 600 && value <= 1000 && std::fmod(value, 4) == 0) << value;
}

}  // namespace
}  // namespace layoutfuzz
