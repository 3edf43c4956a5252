// --cpu and --launcher, as far as they need no download. scripts/test-emulated has the rest.
#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

Finished check_elsewhere(const std::vector<std::string>& flags) {
  std::vector<std::string> words{"env", "LAYOUTFUZZ_QEMU=no-such-qemu", layoutfuzz_program(), "replay",
                                 source_path("corpus/seeds/conv-fused.lf")};
  words.insert(words.end(), flags.begin(), flags.end());
  return run_process(words);
}

TEST(OtherProcessors, AMissingEmulatorIsStatus3WithTheRemedy) {
  const Finished finished = check_elsewhere({"--cpu", "Graviton3"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(contains(finished.err, "there is no no-such-qemu. Set LAYOUTFUZZ_QEMU"));
}

TEST(OtherProcessors, BadUsageIsRefusedBeforeAnythingIsBuilt) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"--cpu", "pentium"}, "graviton2"},
      {{"--cpu", "a64fx", "--launcher", "env"}, "excludes"},
      {{"--cpu", "a64fx", "--subject", "core"}, "only the subject onednn"},
      {{"--launcher", "env", "--subject", "core"}, "only the subject onednn"}};
  for (const auto& [flags, cause] : cases) {
    const Finished finished = check_elsewhere(flags);
    EXPECT_EQ(finished.status, 2) << cause;
    EXPECT_TRUE(contains(finished.err, cause));
  }
}

}  // namespace
}  // namespace layoutfuzz::test
