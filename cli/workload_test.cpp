#include <gmock/gmock.h>

#include "harness/support/process.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz::cli {
namespace {

using testing::HasSubstr;

Finished imported(const test::Scratch& scratch, const char* path, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(),
               {test::layoutfuzz_program(), "import", scratch / path, "--out", scratch / "out"});
  return run_process(flags);
}

TEST(Workload, NoFileOfAFolderIsPassedOver) {
  const test::Scratch scratch;
  const auto line = [](const std::string& size) {
    return R"({"log": "onednn_verbose,v1,primitive,exec,cpu,eltwise,jit,forward_inference,)"
           "data:f32::blocked:aB8b::f0,,alg:eltwise_relu,2x" +
           size + ",0.1\"}\n";
  };
  write_file(scratch / "logs/container.json", line("1"));
  write_file(scratch / "logs/.hidden/a.log", line("2"));
  write_file(scratch / "elsewhere/a.log", line("3"));
  fs::create_directory_symlink(scratch / "elsewhere", scratch / "logs/linked");
  fs::create_directory_symlink(scratch / "logs", scratch / "logs/loop");
  for (const char* name : {"logs/.gitkeep", "logs/packed.log.gz", "logs/other.json"})
    write_file(scratch / name, "{}");
  const Finished all = imported(scratch, "logs");
  for (const char* part :
       {"packed.log.gz:0: not imported", "other.json:0: not imported", "for 3 of 5 problems"})
    EXPECT_THAT(all.out, HasSubstr(part)) << all.err;
  EXPECT_THAT(imported(scratch, "logs/container.json").out, HasSubstr("for 1 of 1 problem"));
}

TEST(Workload, TheDriverComesFromTheFlagOrTheFolder) {
  const test::Scratch scratch;
  for (const char* name : {"resampling/shapes", "mine/shapes"}) write_file(scratch / name, "mb1ic8_ih4oh8\n");
  EXPECT_THAT(imported(scratch, "resampling/shapes").out, HasSubstr("for 1 of 1 problem"));
  EXPECT_THAT(imported(scratch, "mine/shapes", {"--driver", "resampling"}).out,
              HasSubstr("for 1 of 1 problem"));
  EXPECT_THAT(imported(scratch, "resampling/shapes", {"--driver", "bnorm"}).out,
              HasSubstr("no size of batch_norm"));
  EXPECT_THAT(imported(scratch, "mine/shapes").out, HasSubstr("give one with --driver"));
  EXPECT_THAT(imported(scratch, "mine/shapes", {"--driver", "resize"}).err,
              HasSubstr("has no driver 'resize'"));
}

TEST(Workload, AnImportKeepsTheBlocksThatOneDnnChose) {
  const test::Scratch scratch;
  fs::copy(test::source_path("corpus/logs/resnet18-mkldnn-tensors.log"), scratch / "model.log");
  EXPECT_THAT(imported(scratch, "model.log").out, HasSubstr("for 68 of 68 problems"));
}

}  // namespace
}  // namespace layoutfuzz::cli
