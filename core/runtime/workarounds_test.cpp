#include "core/runtime/workarounds.hpp"

#include <cstdlib>
#include <filesystem>

#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

TEST(Workarounds, EachHasItsProgram) {
  const std::filesystem::path known =
      std::filesystem::path(std::getenv("LAYOUTFUZZ_SOURCE_DIR")) / "corpus/known";
  for (const auto table : {workarounds(), aarch64_workarounds()}) {
    for (const Workaround& workaround : table)
      EXPECT_TRUE(exists(known / (std::string(workaround.name) + ".lf"))) << workaround.name;
  }
}

TEST(Workarounds, ConcatAndSumTakeAnyNumberOfInputs) {
  for (const Index inputs : {512, 513, 600, 1000, 1024, 1025, 3000}) {
    std::vector<Array> parts;
    for (const double value : counting(inputs)) parts.push_back(filled(value, {1}));
    const Launches launches;
    EXPECT_EQ(concat(parts, 0).result().read(), counting(inputs));
    EXPECT_EQ(sum(parts).result().read(), Values{static_cast<double>(inputs * (inputs - 1)) / 2});
    if (inputs > 512) continue;
    EXPECT_EQ(std::count(launches.kernels.begin(), launches.kernels.end(), "plain"), 0);
  }
}

}  // namespace
}  // namespace layoutfuzz::core::test
