#include <algorithm>

#include <gmock/gmock.h>

#include "harness/lowering/policies.hpp"
#include "harness/support/process.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz::cli {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;
using testing::HasSubstr;

Finished line_for(const std::string& steps) {
  std::string program = "x = array shape=2x4x3; y = array shape=2x4x3; c = array shape=4 range=1,5;" + steps;
  std::replace(program.begin(), program.end(), ';', '\n');
  const test::Scratch scratch;
  write_file(scratch / "program.lf", program);
  return run_process({test::layoutfuzz_program(), "repro", scratch / "program.lf", "--as", "benchdnn"});
}

// Without these words, benchdnn refuses the line, skips it, crashes, or runs another problem.
TEST(Benchdnn, LinesKeepToWhatItsDriversReallyRun) {
  for (const auto& [steps, words] : Cases{
           {"z = copy x layout=cba", "benchdnn --allow-enum-tags-only=0 --reorder"},
           {"z = batch_norm_grad x y c c c", "--bnorm --dir=BWD_DW"},
           {"z = concat x y dtype=s8", "--ddt=s8 --stag=abc:abc --dtag=any"},
           {"z = prelu x y", "--prelu --dir=FWD_I"},
           {"z = shuffle x", "--shuffle --dir=FWD_D"},
           {"u = array shape=2x1x3; z = pool u kernel=2 layout=abc", "leaves the result's layout to oneDNN"},
           {"w = array shape=4x4x1 layout=bac; z = conv x w weights=any",
            "packs the weights from a row-major"},
       }) {
    const Finished printed = line_for(steps);
    EXPECT_EQ(printed.status, 0) << steps << ": " << printed.err;
    EXPECT_THAT(printed.out, HasSubstr(words));
  }
}

TEST(Benchdnn, APolicyIsOneThatTheReleaseTakesForThatMask) {
  using namespace core::onednn;
  const Problem matmul{Recipe("matmul")}, reorder{Recipe("reorder")};
  const auto policy = [](const Problem& problem, Argument argument, std::size_t rank, int mask,
                         Release release) {
    return lowering::policy_of_mask(mask, -1, {problem, argument, rank}, release).value_or("none");
  };
  EXPECT_EQ(policy(matmul, Argument::weights, 3, 4, "3.13.4"), "per_oc");
  EXPECT_EQ(policy(matmul, Argument::weights, 3, 2, "3.13.4"), "none");
  EXPECT_EQ(policy(matmul, Argument::weights, 2, 1, "3.13.4"), "none");
  EXPECT_EQ(policy(matmul, Argument::weights, 3, 6, "3.4"), "per_ocic");
  EXPECT_EQ(policy(matmul, Argument::weights, 3, 7, "3.6"), "none");
  EXPECT_EQ(policy(matmul, Argument::weights, 3, 7, "3.7"), "per_tensor");
  EXPECT_EQ(policy(matmul, Argument::post, 3, 2, "3.13.4"), "per_oc");
  EXPECT_EQ(policy(reorder, Argument::src, 4, 2, "3.13.4"), "per_dim_1");
  EXPECT_EQ(policy(reorder, Argument::src, 4, 9, "3.2"), "per_dim_03");
  EXPECT_EQ(policy(reorder, Argument::src, 4, 9, "3.3"), "none");
}

TEST(Benchdnn, WhatItCannotSayHasAReasonAndNoLine) {
  for (const auto& [steps, words] : Cases{
           {"z = copy x scale=-1", "benchdnn has no negative scales"},
           {"add x y out=x post=sum", "benchdnn has no sum post-op in place"},
           {"z = softmax_grad x y layout=acb", "benchdnn has no way to give this driver both abc and acb"},
       }) {
    const Finished printed = line_for(steps);
    EXPECT_EQ(printed.status, 2) << steps;
    EXPECT_EQ(printed.out, "");
    EXPECT_THAT(printed.err, HasSubstr(words));
  }
}

}  // namespace
}  // namespace layoutfuzz::cli
