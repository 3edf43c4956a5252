#include <algorithm>

#include <gtest/gtest.h>

#include "fuzz/cli/process.hpp"
#include "harness/testing/support.hpp"
#include "reports/files.hpp"

namespace layoutfuzz::cli {
namespace {

// Without these words, benchdnn refuses the line, skips it, crashes, or runs another problem.
TEST(Benchdnn, LinesKeepToWhatItsDriversReallyRun) {
  const std::string arrays = "x = array shape=2x4x3; y = array shape=2x4x3; c = array shape=4 range=1,5;";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"z = copy x layout=cba", "benchdnn --allow-enum-tags-only=0 --reorder"},
      {"z = copy x scale=-1", "benchdnn has no negative scales"},
      {"add x y out=x post=sum", "benchdnn has no sum post-op in place"},
      {"z = softmax_grad x y layout=acb", "benchdnn has no way to give this driver both abc and acb"},
      {"z = batch_norm_grad x y c c c", "--bnorm --dir=BWD_DW"},
      {"z = prelu x y", "--prelu --dir=FWD_I"},
      {"z = shuffle x", "--shuffle --dir=FWD_D"},
      {"u = array shape=2x1x3; z = pool u kernel=2 layout=abc", "leaves the result's layout to oneDNN"},
      {"w = array shape=4x4x1 layout=bac; z = conv x w weights=any", "packs the weights from a row-major"},
  };
  const test::Scratch scratch;
  for (const auto& [steps, words] : cases) {
    std::string program = arrays + steps;
    std::replace(program.begin(), program.end(), ';', '\n');
    write_file(scratch / "program.lf", program);
    const Finished printed =
        run_process({test::layoutfuzz_program(), "repro", scratch / "program.lf", "--as", "benchdnn"});
    EXPECT_NE((printed.out + printed.err).find(words), std::string::npos) << printed.out << printed.err;
  }
}

}  // namespace
}  // namespace layoutfuzz::cli
