// No operator's bound is so wide that it hides a small error.
#include <cmath>

#include <fmt/core.h>

#include "harness/oracle/test_support.hpp"

namespace layoutfuzz::sabotage {
namespace {

// Steps for each family of operators, or for one of its operators, after its name: one for each formula that
// a key or an operand selects.
const std::map<std::string, std::vector<std::string>> operands_by_family{
    {"copy", {"x scale=0.3 zero_point=2"}},
    {"flatten", {"x"}},
    {"flip", {"x"}},
    {"concat", {"x dy"}},
    {"shuffle", {"x groups=2"}},
    {"resample", {"x shape=1x4x7x3", "x shape=1x4x7x3 mode=linear"}},
    {"pad", {"x before=0x0x1x2 after=0x1x0x1 value=3", "x before=0x0x1x2 after=0x1x0x1 mode=reflect"}},
    {"fill", {"x value=0.3"}},
    {"gather", {"x index axis=3"}},
    {"scatter", {"x index dy axis=3", "x index dy axis=3 mode=add"}},
    {"argmax", {"x dtype=f32"}},
    {"adaptive_pool", {"x shape=1x4x3x2", "x shape=1x4x3x2 mode=avg"}},
    {"binary", {"x positive"}},
    {"prelu", {"x dy"}},
    {"eltwise", {"x"}},
    {"eltwise_grad", {"x dy"}},
    {"sum", {"x dy positive scales=0.3,0.7,-1.1"}},
    {"cumsum", {"x axis=3"}},
    {"reduce", {"x axes=1,3", "x axes=1,3 mode=mean", "x axes=3 mode=min", "x axes=3 mode=max"}},
    {"conv", {"x w scale pad=1"}},
    {"deconv", {"x w scale pad=1"}},
    {"conv_grad_data", {"dy w pad=1 shape=1x4x5x5"}},
    {"conv_grad_weights", {"x dy pad=1 shape=4x4x3x3"}},
    {"matmul", {"x dy positive"}},
    {"dense", {"w w scale"}},
    {"dense_grad_data", {"square w"}},
    {"dense_grad_weights", {"w square"}},
    {"pool", {"x kernel=3", "x kernel=3 pad=1 mode=avg", "x kernel=3 pad=1 mode=avg_padded"}},
    {"pool_grad",
     {"x dy kernel=3 pad=1", "x dy kernel=3 pad=1 mode=avg", "x dy kernel=3 pad=1 mode=avg_padded"}},
    {"softmax", {"x", "x axis=1"}},
    {"safe_softmax", {"x"}},
    {"softmax_grad", {"x dy"}},
    {"batch_norm", {"x", "x scale shift", "x scale shift mean variance"}},
    {"batch_norm_grad", {"x dy scale mean variance"}},
    {"layer_norm", {"x", "square scale shift"}},
    {"layer_norm_grad", {"square square scale mean variance", "square square mean=mean variance=variance"}},
    {"group_norm", {"x", "x scale shift groups=2"}},
    {"select", {"x dy even"}},
    {"rms_norm", {"x", "square scale", "square scale shift"}},
    {"attention", {"x dy positive scale=0.02", "x dy positive even scale=0.02 mask=select causal=top_left"}},
    {"gated_mlp", {"square square square square"}},
    {"gemm", {"square square scale"}},
    {"rnn",
     {"sequence gates gates gate_bias cell=lstm",
      "sequence gates gates gate_bias cell=lstm direction=right2left"}},
    {"rnn_grad", {"sequence gates gates gate_bias sequence cell=lstm"}},
    {"conv_depthwise", {"positive pointwise filters scale shift"}},
    {"deconv_grad_data", {"dy w pad=1 shape=1x4x5x5"}},
    {"deconv_grad_weights", {"x dy pad=1 shape=4x4x3x3"}},
    {"group_norm_grad", {"square square scale moments moments groups=2"}},
    {"lrn_grad", {"x dy alpha=0.01", "x dy alpha=0.01 size=3 mode=within"}},
    {"prelu_grad", {"x positive dy"}},
    {"resample_grad", {"positive shape=1x4x7x3", "positive shape=1x4x7x3 mode=linear"}},
    {"reduce_product", {"positive axes=3"}},
    {"reduce_norm", {"x axes=1,3", "x axes=3 mode=lp_power_p_max p=3 eps=0.5"}},
    {"batch_norm_relu_grad", {"x dy scale mean variance shift"}},
    {"batch_norm_training", {"x scale shift", "x activation=relu"}},
    {"lrn", {"x alpha=0.5", "x alpha=0.5 size=3 mode=within"}},
};

// The operands above. They hold small integers as usual, or else `fractions`, on which little is exact.
std::string operand_arrays(bool fractions) {
  const Shape image{1, 4, 5, 5};
  const struct {
    std::string name;
    Shape shape;
    std::string integers;
  } arrays[] = {
      {"x", image},
      {"dy", image, " range=-12,14"},  // so that a channel does not add up to 0
      {"even", image, " multiple=2"},
      {"positive", image, " range=1,12"},
      {"w", {4, 4, 3, 3}},
      {"square", {4, 4}},
      {"scale", {4}},
      {"shift", {4}},
      {"mean", {4}},
      {"variance", {4}, " range=1,12"},
  };
  std::string text =
      "index = array shape=1x1x1x5 dtype=s32 values=3,0,4,1,2;"
      "sequence = array shape=2x2x2 range=1,8 divisor=8; gates = array shape=1x1x2x4x2 range=1,16 divisor=64;"
      "pointwise = array shape=4x4x1x1 range=1,4; filters = array shape=4x1x3x3 range=1,4; moments = array "
      "shape=4x2 range=1,4;"
      "gate_bias = array shape=1x1x4x2 range=1,8 divisor=16;";
  double phase = 0;
  for (const auto& array : arrays) {
    const bool positive = array.name == "positive" || array.name == "variance";
    text += array.name + " = array shape=" + print(array.shape) + (fractions ? "" : array.integers);
    for (Index i = 0; fractions && i < count(array.shape); ++i) {
      phase += 1;
      text +=
          (i == 0 ? " values=" : ",") + std::to_string(3 * std::sin(phase * phase) + (positive ? 3.1 : 0));
    }
    text += ";";
  }
  return text;
}

// An ordinary element is at least a tenth of the result's mean size. Far smaller ones come from terms that
// cancel, where f32 itself may be off by a thousandth.
TEST_F(Oracle, FindsAnErrorOfAThousandthInAnyOrdinaryElementOfEveryOperator) {
  subject.offer = Offer::everything();
  for (const bool fractions : {false, true}) {
    const std::string arrays = operand_arrays(fractions);
    for (const Operator& op : operators()) {
      if (!op.computes()) continue;
      ASSERT_TRUE(operands_by_family.contains(op.family)) << "give " << op.family << " its operands above";
      for (std::string operands :
           operands_by_family.at(operands_by_family.contains(op.name) ? op.name : op.family)) {
        if (op.name.starts_with("sqrt") || op.name == "log" || op.name == "log_grad")
          operands.replace(0, 1, "positive");
        if (op.name == "eq") operands = "x x";
        // At -3 and 3 its slope jumps, and either side's is right.
        if (op.name == "hardswish_grad") operands = "even dy";
        const std::string step = "y = " + op.name + " " + operands;
        for (const float factor : {0.999F, 1.001F}) {
          Index spoiled = 0;
          const Outcome outcome = with_mistake(arrays + step, [&] {
            const std::span<float> y(subject.floats("y"), bytes_of(subject.raw("y")).size() / sizeof(float));
            const std::vector<double> values = contents_of(subject.raw("y")).values;
            double mean = 0;
            for (const double value : values) mean += std::fabs(value) / static_cast<double>(values.size());
            for (float& value : y) {
              if (std::fabs(value) < mean / 10) continue;
              value *= factor;
              ++spoiled;
            }
          });
          // Each element has a bound of its own, so spoiling them together tests each.
          ASSERT_EQ(verdict(outcome), "value at step 17 in y") << step;
          EXPECT_EQ(outcome.failure->bad_elements, spoiled) << step << (fractions ? ", on fractions" : "");
        }
      }
    }
  }
}

}  // namespace
}  // namespace layoutfuzz::sabotage
