#include "audit/neighbours.hpp"

#include <gtest/gtest.h>

#include "audit/import/statement.hpp"

namespace layoutfuzz::audit {
namespace {

// The programs of a problem's first neighbours, by their change. One that is not valid is left out.
std::map<std::string, std::string> neighbours_of(const std::string& line) {
  const imports::Description description = imports::read_benchdnn(line);
  const Program program = import_problem(description, {}).program;
  std::map<std::string, std::string> all;
  Random random(1);
  for (std::size_t number = 0; number < 30; ++number) {
    const Neighbour one = neighbour_of({&description}, program, {{"avx"}, 1, true}, number, random);
    try {
      all.emplace(one.change, print(import_problem(one.description.value_or(description), {}).program));
    } catch (const imports::Unrunnable&) {
    }
  }
  return all;
}

std::string program_of(const std::string& line) {
  return print(import_problem(imports::read_benchdnn(line), {}).program);
}

TEST(Neighbours, AnImageOfAnotherSizeKeepsItsWindow) {
  auto all = neighbours_of("--conv mb1ic4oc4ih8oh4kh3sh2ph1");
  EXPECT_EQ(all["a batch of 2"], program_of("--conv mb2ic4oc4ih8oh4kh3sh2ph1"));
  EXPECT_EQ(all["an image of 9x9"], program_of("--conv mb1ic4oc4ih9oh5kh3sh2ph1"));
  EXPECT_TRUE(all.contains("4 threads") && all.contains("--isa avx"));
  EXPECT_FALSE(all.contains("its result in place"));
  EXPECT_EQ(neighbours_of("--pool mb1ic4ih7kh7")["an image of 8x8"], program_of("--pool mb1ic4ih8kh8"));
  EXPECT_EQ(neighbours_of("--deconv mb1ic4oc4ih4oh8kh2sh2")["an image of 5x5"],
            program_of("--deconv mb1ic4oc4ih5oh10kh2sh2"));
}

TEST(Neighbours, ADecodingStepGetsABatchAndALongerSequence) {
  const std::string matmul = "--matmul --attr-post-ops=add:f32:";
  auto all = neighbours_of(matmul + "2 1x8x4:1x4x1");
  EXPECT_EQ(all["a batch of 2"], program_of(matmul + "2 2x8x4:2x4x1"));
  EXPECT_EQ(all["a batch of 2, in its post-ops too"], program_of(matmul + "3 2x8x4:2x4x1"));
  EXPECT_EQ(all["M = 9"], program_of(matmul + "2 1x9x4:1x4x1"));
  // The weights of a layer keep their sizes.
  EXPECT_FALSE(neighbours_of("--matmul 1x8:8x4").contains("K = 9"));
}

TEST(Neighbours, AnElementwiseStepRunsInPlaceAndAtAnOffset) {
  auto all = neighbours_of("--eltwise 2x3");
  EXPECT_EQ(all["its result in place"], program_of("--eltwise --inplace=true 2x3"));
  EXPECT_NE(all["its sources at an offset, by a sub-memory"].find("slice x0 begin=1 end=3"),
            std::string::npos);
}

}  // namespace
}  // namespace layoutfuzz::audit
