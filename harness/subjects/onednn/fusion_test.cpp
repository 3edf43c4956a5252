#include "harness/lowering/fusion.hpp"

#include <gmock/gmock.h>

#include <layoutfuzz/harness/oracle.hpp>

#include "core/problem/pattern.hpp"
#include "harness/subjects/hooks.hpp"
#include "harness/subjects/onednn/subject.hpp"

namespace layoutfuzz::subjects {
namespace {

namespace dnn = core::onednn;

class Fusion : public testing::Test {
 protected:
  // The kernel of the last step, which must be right, or why it was skipped.
  std::string fate(const std::string& text) {
    const Outcome outcome = run(parse(text), *subject_, {.offer = &lowering::fusion_offer()});
    if (outcome.failure) return outcome.failure->message;
    return outcome.records.back().skipped + outcome.records.back().kernel;
  }

  static dnn::Problem problem_of(const std::string& text) {
    return last_context(executor::local(), parse(text), Guard::end, Api::graph).problem;
  }

  void SetUp() override {
    if (fate("x = array shape=2\ny = relu x") != "graph:fused")
      GTEST_SKIP() << "this oneDNN has no Graph API";
  }

  std::unique_ptr<Subject> subject_ = make_bare(executor::local(std::make_shared<Hooks>(false)), Api::graph);
  const std::string image_ = "x = array shape=2x8x5x5 layout=acdb\nw = array shape=8x8x3x3\n";
};

TEST_F(Fusion, AConvolutionAndWhatFollowsItAreOnePartition) {
  EXPECT_EQ(
      fate(image_ +
           "graph g a b constant=b\nc = conv a b pad=1\nd = add c a\ne = relu d\nreturn e\ny = call g x w"),
      "graph:fused");
  EXPECT_EQ(fate(image_ + "y = conv x w pad=1 post=add:x,relu"), "graph:fused");
}

TEST_F(Fusion, ScalesAndZeroPointsBecomeOperationsAroundAnInt8Product) {
  const std::string text =
      "x = array shape=4x16 dtype=u8\nw = array shape=16x3 dtype=s8 multiple=2\ns = array shape=3 "
      "values=0.5,2,0.25\n"
      "z = array shape=1 dtype=s32 values=3\ny = matmul x w weights_scales=s:2 src_zero_points=z dtype=s8";
  EXPECT_EQ(fate(text), "graph:fused");
  const dnn::Problem problem = problem_of(text);
  EXPECT_EQ(dnn::parse_problem(print(problem)), problem);
  const dnn::Pattern pattern = pattern_of(problem);
  EXPECT_EQ(print(pattern), problem.recipe.algorithm);
  std::vector<std::string> kinds;
  for (const dnn::Pattern::Node& node : pattern.nodes) kinds.push_back(node.kind);
  EXPECT_THAT(kinds, testing::ElementsAre("Dequantize", "Dequantize", "MatMul", "Quantize"));
  EXPECT_EQ(std::get<std::vector<float>>(pattern.nodes[1].settings[0].value),
            (std::vector{0.5F, 2.F, 0.25F}));
}

TEST_F(Fusion, LeavesTheLayoutBetweenPartitionsToOnednnAndGivesAnIntermediateThatIsReturned) {
  const std::string graph = image_ + "graph g a b\nc = conv a b\nd = pool c kernel=2\ne = relu d\n";
  EXPECT_EQ(fate(graph + "return c e\nu,v = call g x w"), "graph:split");
  EXPECT_TRUE(pattern_of(problem_of(graph + "return e\ny = call g x w")).tensors[2].strides.empty());
}

TEST_F(Fusion, AConstantThatLiesWhereAnEarlierOneDidIsNotTakenForIt) {
  for (const char* seed : {"1", "2", "3"}) {
    EXPECT_EQ(
        fate(
            "x = array shape=1x8x3x3\nw = array shape=16x8x3x3 fill=" + std::string(seed) +
            "\ngraph g a b constant=b\nc = conv a b\nreturn c\ny = call g x w\nrelu x out=x\nz = call g x w"),
        "graph:fused");
  }
}

TEST_F(Fusion, WritesInPlaceOnlyWhereAPartitionOffersIt) {
  const std::string matrices = "a = array shape=4x4\nb = array shape=4x4\nc = array shape=4x4\n";
  EXPECT_EQ(fate(matrices + "matmul a b out=c req=add"), "graph:fused");
  EXPECT_EQ(fate(matrices + "matmul a b out=a"), "the partition does not offer to run in place");
  EXPECT_THAT(fate(matrices + "t = permute a order=1,0\nrelu t out=a"), testing::HasSubstr("no overlap"));
}

TEST_F(Fusion, ASafeSoftmaxGivesZerosForAHiddenRow) {
  if (executor::local()->library().release != "3.13.4") GTEST_SKIP() << "it is written for 3.13.4";
  const std::string text = "x = array shape=2x2 values=-inf,-inf,1,-inf\ny = safe_softmax x";
  EXPECT_EQ(fate(text), "graph:fused");
  const auto allowed =
      last_context(executor::local(), parse(text), Guard::end, Api::graph).written[0].allowed;
  EXPECT_EQ(allowed[0].high, 0);
  EXPECT_TRUE(allowed[2].contains(1) && !allowed[2].contains(0.9));
}

}  // namespace
}  // namespace layoutfuzz::subjects
