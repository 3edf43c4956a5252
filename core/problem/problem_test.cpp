#include "core/problem/problem.hpp"

#include <functional>
#include <set>

#include <gtest/gtest.h>

namespace layoutfuzz::core::onednn {
namespace {

// It has every part that a problem can have.
constexpr std::string_view everything =
    "conv convolution_direct stride=2x1 dilation=0x0 pad=1x1 pad_end=1x0 "
    "src=u8:4x8x5x5:aBcd8b/submemory:2x8x5x5:1x0x0x0 weights=s8:16x8x3x3:any bias=f32:16:@2 "
    "post=f32:1x16x1x1:@32x8x8x8*1x8 weights:scales:1:1x2=f32:16:a -> dst=f32:2x16x3x4:acdb "
    "+sum:0.5:0 +eltwise_clip:-0.1:6 +binary_add:0:0";

TEST(Problem, PrintsWhatItParses) {
  const Problem problem = parse_problem(everything);
  EXPECT_EQ(print(problem), everything);
  EXPECT_EQ(problem.recipe.dims("pad_end"), (Shape{1, 0}));
  EXPECT_EQ(problem.inputs[0].desc.dims, (Shape{2, 8, 5, 5}));
  EXPECT_EQ(problem.inputs[0].desc.layout, Layout::from_tag("aBcd8b", {4, 8, 5, 5}));
  EXPECT_TRUE(problem.find(Argument::weights)->desc.is_open());
  EXPECT_EQ(problem.inputs[4].attribute, (Attribute{Attribute::Role::scales, 1, {1, 2}}));
  EXPECT_EQ(problem.posts[1], (Post{"eltwise_clip", -0.1F, 6}));
  EXPECT_EQ(kernel_of(problem), (Shape{3, 3}));
}

TEST(Problem, EachMemberTellsTwoApart) {
  const std::vector<std::function<void(Problem&)>> changes{
      [](Problem& p) { p.recipe.kind = &kind_named("deconv"); },
      [](Problem& p) { p.recipe.algorithm = "convolution_auto"; },
      [](Problem& p) { p.recipe.training = true; },
      [](Problem& p) {
        p.recipe.set("pad_end", Shape{1, 1});
      },
      [](Problem& p) { p.inputs[2].argument = Argument::shift; },
      [](Problem& p) { p.inputs[1].desc.dtype = DType::u8; },
      [](Problem& p) { p.inputs[1].desc.dims[0] = 8; },
      [](Problem& p) { p.inputs[2].desc.layout->strides = {3}; },
      [](Problem& p) { p.inputs[3].desc.layout->blocks[0].size = 4; },
      [](Problem& p) { p.inputs[0].desc.derivations[0].arguments[0] = 2; },
      [](Problem& p) { p.inputs[4].attribute->role = Attribute::Role::zero_points; },
      [](Problem& p) { p.inputs[4].attribute->mask = 0; },
      [](Problem& p) { p.inputs[4].attribute->groups = {}; },
      [](Problem& p) { p.outputs[0].desc.layout.reset(); },
      [](Problem& p) { p.outputs.push_back(p.outputs[0]); },
      [](Problem& p) { p.posts[1].algorithm = "eltwise_linear"; },
      [](Problem& p) { p.posts[0].alpha = 1; },
      [](Problem& p) { p.posts[1].beta = 1; },
      [](Problem& p) { std::swap(p.posts[0], p.posts[1]); },
  };
  const Problem original = parse_problem(everything);
  std::set<std::size_t> hashes{hash_of(original)};
  for (const auto& change : changes) {
    Problem changed = original;
    change(changed);
    EXPECT_FALSE(changed == original) << print(changed);
    EXPECT_TRUE(hashes.insert(hash_of(changed)).second) << print(changed);
    const Problem again = parse_problem(print(changed));
    EXPECT_TRUE(again == changed && hash_of(again) == hash_of(changed)) << print(changed);
  }
}

TEST(Problem, ParametersAreTypedByKind) {
  Recipe lrn("lrn", "lrn_across_channels", {{"size", Index{5}}, {"k", 2.F}});
  EXPECT_EQ(lrn.integer("size"), 5);
  EXPECT_EQ(lrn.real("k"), 2);
  EXPECT_EQ(Recipe("reorder").real("scale"), 1);
  EXPECT_THROW(lrn.set("size", 5.F), std::invalid_argument);
  EXPECT_THROW(lrn.set("zero_point", Index{5}), std::invalid_argument);
  EXPECT_THROW(Recipe("ukernel"), std::invalid_argument);
}

TEST(Problem, OtherTextIsRefused) {
  for (const char* text :
       {"", "reorder", "reorder src=f32:2:a", "reorder src=f33:2:a -> dst=f32:2:a",
        "reorder src=f32:2:ab -> dst=f32:2:a", "reorder axis=1 src=f32:2:a -> dst=f32:2:a",
        "reorder src=f32:2:@1x1 -> dst=f32:2:a", "reorder src=f32:2:a -> dst=f32:2:a +sum",
        "reorder scale=one src=f32:2:a -> dst=f32:2:a", "reorder src=f32:2:a/turn:2:0 -> dst=f32:2:a"})
    EXPECT_THROW(parse_problem(text), std::invalid_argument) << text;
}

TEST(Problem, AGradientsHintHasItsDescriptorsInOtherRoles) {
  EXPECT_EQ(print(*forward_of(parse_problem(
                "dense_grad_data diff_dst=f32:2x3:ab weights=f32:3x4:any -> diff_src=f32:2x4:ba"))),
            "dense training src=f32:2x4:ba weights=f32:3x4:any -> dst=f32:2x3:ab");
  EXPECT_EQ(forward_of(parse_problem(everything)), std::nullopt);
}

TEST(Problem, TheHintOfAWiderGradientHasFactorsOfOneType) {
  const Problem gradient =
      parse_problem("dense_grad_weights src=bf16:2x3:ab diff_dst=bf16:2x4:ab -> diff_weights=f32:4x3:ba");
  EXPECT_EQ(print(forward_of(gradient)->inputs[1].desc), "bf16:4x3:any");
}

}  // namespace
}  // namespace layoutfuzz::core::onednn
