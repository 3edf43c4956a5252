#include "fuzz/generate/values.hpp"

#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {
namespace {

TEST(Values, FitTheirTypeAndReachItsLimits) {
  for (std::size_t row = 0; row < reference::formats.size(); ++row) {
    const auto dtype = static_cast<DType>(row);
    const reference::Format& format = format_of(dtype);
    Random random(1);
    std::vector<double> drawn;
    for (int i = 0; i < 20000; ++i) {
      Step step = make_step("array");
      draw_unusual_values(random, dtype, step);
      ASSERT_NO_THROW(check_fill(step, dtype)) << print(step);
      const std::vector<double>& values = step.value("values").numbers;
      drawn.insert(drawn.end(), values.begin(), values.end());
    }
    const auto has = [&](double low, double high) {
      return std::any_of(drawn.begin(), drawn.end(),
                         [&](double value) { return low <= value && value <= high; });
    };
    for (const double value : {format.limits.low, format.limits.high, 0x1p24 + 1, 0x1p31 - 1})
      EXPECT_TRUE(!format.limits.contains(value) || has(value, value)) << format.name << " " << value;
    for (int decade = -40; decade < 38; ++decade) {
      const double size = std::pow(10, decade);
      if (size < std::ldexp(1, format.least_exponent) || size > format.limits.high) continue;
      EXPECT_TRUE(has(size, 10 * size)) << format.name << " " << size;
    }
  }
}

}  // namespace
}  // namespace layoutfuzz
