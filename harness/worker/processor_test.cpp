#include "harness/worker/processor.hpp"

#include <gmock/gmock.h>

#include "harness/testing/setups.hpp"
#include "triage/known/known.hpp"

namespace layoutfuzz::test {
namespace {

// Each value of the linked release's header in turn is the best that a CPU has.
TEST(Processor, KnowsEveryInstructionSetOfTheHeader) {
  Platform platform = Worker::platform_of(core_with());
  ASSERT_GE(platform.isas.size(), 9);
  for (const Isa& best : platform.isas) {
    platform.isa = best.name;
    const Processor processor(platform, [&](const std::string& /*cap*/) { return "sse41"; });
    EXPECT_THAT(processor.names(), testing::Contains(best.name));
    for (const Isa& other : platform.isas) {
      const bool part = (other.mask & best.mask) == other.mask;
      EXPECT_EQ(processor.has(other.name), part) << other.name << " on " << best.name;
      EXPECT_EQ(processor.is_below(other.name, best.name), part && other.mask != best.mask);
    }
    EXPECT_EQ(processor.caps().front(), "sse41");
    EXPECT_EQ(parse_known("bug.lf", "# needs: --isa " + best.name + "\nx = array shape=1").isa, best.name);
  }
}

TEST(Processor, AsksForASetThatItsBestDoesNotInclude) {
  const Platform zen{"3.13.4",
                     "avx512_core",
                     {{"avx2", 0x7}, {"avx2_vnni", 0xf}, {"avx2_vnni_2", 0x1f}, {"avx512_core", 0x27}}};
  const Processor processor(zen, [](const std::string& /*cap*/) { return "avx2_vnni"; });
  EXPECT_TRUE(processor.has("avx2_vnni"));
  EXPECT_FALSE(processor.has("avx2_vnni_2"));
  EXPECT_FALSE(processor.has("mmx"));
}

TEST(Processor, HasTheSetThatItsWorkersUse) {
  const Processor& processor = Processor::of(core_with());
  EXPECT_TRUE(processor.has(Worker(core_with()).environment().isa));
  EXPECT_EQ(processor.has("avx2"), cpu_has_flag("avx2"));
}

}  // namespace
}  // namespace layoutfuzz::test
