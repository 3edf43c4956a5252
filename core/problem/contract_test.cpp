#include "core/problem/contract.hpp"

#include <gtest/gtest.h>

#include "core/problem/saturation.hpp"

namespace layoutfuzz::core::onednn {
namespace {

std::optional<Place> as_given(const Desc& desc) {
  return desc.layout ? std::optional(Place{*desc.layout}) : std::nullopt;
}

TEST(Contract, FollowsTheDocsReleaseByRelease) {
  const struct {
    const char* problem;
    Release since;
  } cases[] = {
      {"matmul src=f32:2x3:ab weights=f32:3x4:ba -> dst=f32:2x4:ab", always},
      {"matmul src=f32:2x3:ab weights=s8:3x4:ab -> dst=f32:2x4:ab", "3.4"},
      {"matmul src=f32:2x3:ab weights=f32:3x4:ab -> dst=s8:2x4:ab", never},
      {"matmul src=f32:2x3:ab weights=bf16:3x4:ab -> dst=bf16:2x4:ab", never},
      {"matmul src=f32:2x3:@12x2 weights=f32:3x4:ab -> dst=f32:2x4:ab", never},
      {"matmul src=f32:2x2x3:abc weights=f32:2x3x4:bca -> dst=f32:2x2x4:abc", never},
      {"matmul src=f32:2x3:@12x1 weights=f32:3x4:any -> dst=f32:2x4:any", always},
      {"matmul src=f32:2x3:ab weights=f32:3x4:ab -> dst=f32:2x4:ba", never},
      {"matmul src=f32:2x3:ab weights=f32:3x4:ab -> dst=f32:2x4:ab +sum:2:0", "3.2"},
      {"matmul src=u8:2x3:ab weights=s8:3x4:ab -> dst=f32:2x4:ab +sum:2:0", always},
      {"conv src=f32:1x1x3:abc weights=f32:1x1x1:abc -> dst=s8:1x1x3:abc", "3.1"},
      {"layer_norm src=f32:2x3:ab post=f32:2x3:ab -> dst=f32:2x3:ab +binary_add:0:0", "3.5"},
      {"layer_norm src=f32:2x3:ab -> dst=f32:2x3:ab +eltwise_relu:0:0", "3.13"},
      {"batch_norm src=f32:2x3:ab -> dst=f32:2x3:ab +eltwise_tanh:0:0", never},
      {"eltwise src=f16:2:a -> dst=f16:2:a", "3.0"},
      {"eltwise src=s8:2:a -> dst=u8:2:a", never},
      {"sum multiple_src=f32:2:a multiple_src=f16:2:a -> dst=f32:2:a", "3.0"},
  };
  for (const auto& [text, since] : cases) {
    for (const Release release : {"2.6.3", "3.0", "3.1", "3.2", "3.3", "3.4", "3.5", "3.12.1", "3.13.4"})
      EXPECT_EQ(undocumented(parse_problem(text), release, as_given).has_value(), release < since)
          << text << " on " << testing::PrintToString(release.numbers);
  }
}

TEST(Contract, AnAverageOfS32MayOverflow) {
  const auto may = [](const std::string& algorithm, double value) {
    const Problem problem =
        parse_problem("pool " + algorithm + " kernel=4 src=s32:1x1x4:abc -> dst=s32:1x1x1:abc");
    return may_overflow(problem, [&](std::size_t /*input*/) { return std::vector(4, value); });
  };
  EXPECT_TRUE(may("pooling_avg_include_padding", 0x1p29));
  EXPECT_FALSE(may("pooling_avg_include_padding", 0x1p29 - 1));
  EXPECT_FALSE(may("pooling_max", 0x1p30));
}

TEST(Contract, OnlyOverlappingWindowsMayRoundAGradient) {
  const auto may = [](const std::string& stride, double value, const char* kernel = "jit:avx512_core",
                      Release release = "3.7.3") {
    const Problem problem =
        parse_problem("pool_grad pooling_max kernel=2 dilation=0 stride=" + stride +
                      " src=bf16:1x1x4:abc diff_dst=bf16:1x1x2:abc -> diff_src=bf16:1x1x4:abc");
    return may_round(problem, kernel, release, [&](std::size_t /*input*/) { return std::vector(2, value); });
  };
  EXPECT_TRUE(may("1", 129));
  EXPECT_TRUE(may("1", 0.3));
  EXPECT_FALSE(may("1", 128));
  EXPECT_FALSE(may("2", 0.3));
  EXPECT_FALSE(may("1", 0.3, "jit:avx512_core", "3.8"));
  EXPECT_TRUE(may("1", 0.3, "simple_nhwc:any", "3.8"));
}

TEST(Contract, ConvolutionHasGradientsInF8) {
  const auto is_listed = [](const char* text, Release release) {
    return !undocumented(parse_problem(text), release, [](const Desc&) { return std::nullopt; });
  };
  for (const char* text :
       {"conv_grad_data diff_dst=f8_e5m2:1x1x1:abc weights=f8_e4m3:1x1x1:abc -> diff_src=f8_e5m2:1x1x1:abc",
        "conv_grad_weights src=f8_e4m3:1x1x1:abc diff_dst=f8_e5m2:1x1x1:abc -> diff_weights=f32:1x1x1:abc"}) {
    EXPECT_TRUE(is_listed(text, "3.4")) << text;
    EXPECT_FALSE(is_listed(text, "3.3")) << text;
  }
}

TEST(Contract, ReleasesAreNumbers) {
  EXPECT_EQ(Release("3.13.4").numbers, (std::array{3, 13, 4}));
  EXPECT_EQ(Release("2.6").numbers, (std::array{2, 6, 0}));
  EXPECT_LT(Release("3.9.2"), "3.12");
}

}  // namespace
}  // namespace layoutfuzz::core::onednn
