#include <algorithm>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/offer.hpp>

namespace layoutfuzz {
namespace {

// Why the program leaves the offer, or "kept".
std::string verdict(const Offer& offer, std::string text) {
  std::replace(text.begin(), text.end(), ';', '\n');
  const Program program = parse(text);
  EXPECT_EQ(refusal({}, program), std::nullopt) << text;
  const std::string reason = refusal(offer, program).value_or("kept");
  return reason.starts_with("not offered: ") ? reason.substr(reason.find(':') + 2) : reason;
}

TEST(Offer, EachFieldRefusesItsOwnSteps) {
  struct Case {
    Offer offer;
    const char* text;
    const char* verdict;
  };
  const std::string arrays = "x = array shape=2x8x2; row = array shape=2;";
  for (const auto& [offer, text, expected] : std::vector<Case>{
           {{.operators = {"binary"}}, "y = mul x x", "kept"},
           {{.operators = {"binary"}}, "y = relu x", "relu"},
           {{.operators = {"add"}}, "r = reuse row shape=2; s = array shape=2; copy s out=r", "kept"},
           {{.operators = {"add"}}, "s = array shape=2; copy s out=row scale=2", "copy"},
           {{.operators = {"add"}, .reuse = false}, "s = array shape=2; copy s out=row", "copy"},
           {{.dtypes = {DType::f64}}, "", "f32"},
           {{.dtypes = {DType::f32}}, "y = copy x dtype=s8", "s8"},
           {{.mixed_types = false}, "y = array shape=2 dtype=s8", "kept"},
           {{.mixed_types = false}, "y = copy x dtype=s8", "mixed types"},
           {{.mixed_types = false}, "y = reuse x shape=2 dtype=s8", "mixed types"},
           {{.least_rank = 1}, "v = at row index=0", "rank 0"},
           {{.most_rank = 3}, "relayout x layout=abcd shape=2x2x4x2", "rank 4"},
           {{.empty_arrays = false}, "v = slice x begin=1 end=1", "empty arrays"},
           {{.broadcasting = false}, "y = add x row", "broadcasting"},
           {{.broadcasting = false}, "y = relu x post=add:row", "broadcasting"},
           {{.broadcasting = false}, "w = array shape=2x2; y = matmul x w", "broadcasting"},
           {{.broadcasting = false}, "w = array shape=2x2x3; y = matmul x w", "kept"},
           {{.layouts = {}}, "y = relu x layout=abc", "kept"},
           {{.layouts = {Layouts::channels_last}}, "y = relu x layout=acb", "kept"},
           {{.layouts = {Layouts::channels_last}}, "y = relu x layout=cba", "this layout"},
           {{.layouts = {Layouts::channel_blocks}}, "relayout x layout=aBc16b", "kept"},
           {{.layouts = {Layouts::channel_blocks}}, "relayout x layout=ABc16a16b", "this layout"},
           {{.layouts = {Layouts::permuted}}, "relayout x layout=aBc16b", "this layout"},
           {{.views = {Form::slice}}, "v = at x index=0", "at"},
           {{.stepped_slices = false}, "v = slice x begin=0 end=2 step=2", "a slice with a step"},
           {{.relayout = false}, "relayout x layout=cba", "relayout"},
           {{.reuse = false}, "r = reuse x shape=2", "reuse"},
           {{.requests = {}}, "relu x out=x", "out="},
           {{.requests = {Request::write}}, "relu x out=x req=add", "req=add"},
           {{.post_ops = false}, "y = relu x post=abs", "post-ops"},
           {{.refuses = [](const Call& call) { return call.step.has("alpha") ? Skip("leaky") : Skip(); }},
            "y = relu x alpha=2",
            "leaky"}}) {
    EXPECT_EQ(verdict(offer, arrays + text), expected) << text;
  }
}

TEST(Offer, AnAdapterMeetsWindowsBitcastsAndIndicesOnlyIfItAsks) {
  const auto refused = [](const Offer& offer, const std::string& step) {
    return refusal(offer, parse("x = array shape=6 dtype=s32\ny = " + step)).value_or("kept");
  };
  for (const std::string step :
       {"unfold x size=2", "as_strided x shape=1 strides=1", "bitcast x dtype=f32", "fill x", "gather x x",
        "scatter x x x", "argmax x", "pad x before=1 after=0"}) {
    EXPECT_EQ(refused({}, step), "not offered: " + step.substr(0, step.find(' ')));
    EXPECT_EQ(refused(Offer::everything(), step), "kept");
  }
  const Offer gaps{.views = {Form::unfold}, .overlapping_windows = false};
  EXPECT_EQ(refused(gaps, "unfold x size=2 step=3"), "kept");
  EXPECT_EQ(refused(gaps, "unfold x size=2"), "not offered: windows that overlap");
}

TEST(Offer, AnAdapterMeetsLaterResultsAndNamedOperandsOnlyIfItAsks) {
  const auto refused = [](const Offer& offer, const std::string& step) {
    return refusal(offer, parse("x = array shape=2x3\nc = array shape=3\n" + step)).value_or("kept");
  };
  EXPECT_EQ(refused({}, "y = batch_norm_grad_shift x x c c c"), "kept");
  EXPECT_EQ(refused({}, "-, y = batch_norm_grad x x c c c"), "not offered: a choice of results");
  EXPECT_EQ(refused({}, "y = layer_norm x c"), "not offered: operands by name");
  EXPECT_EQ(refused({.extensions = {Extension::results, Extension::named_operands}},
                    "y, z = batch_norm_grad x x mean=c variance=c"),
            "kept");
}

TEST(Offer, EachOverlapAllowsWhatTheLastDidAndMore) {
  const std::string arrays =
      "x = array shape=4; a = slice x begin=0 end=4 step=2; b = slice x begin=1 end=4 step=2;"
      "c = slice x begin=0 end=2;";
  for (const auto& [text, least] :
       std::vector<std::pair<std::string, Overlap>>{{"add a a out=b", Overlap::none},
                                                    {"add a b out=a", Overlap::first_input},
                                                    {"add a a out=a req=inplace", Overlap::first_input},
                                                    {"add a b out=b", Overlap::any_input},
                                                    {"relu a out=b post=add:b", Overlap::any_input},
                                                    {"add a c out=a", Overlap::any},
                                                    {"flip a out=a", Overlap::any}}) {
    for (const Overlap overlap : {Overlap::none, Overlap::first_input, Overlap::any_input, Overlap::any})
      EXPECT_EQ(verdict({.overlap = overlap}, arrays + text) == "kept", overlap >= least) << text;
  }
}

TEST(Offer, AWriteEndsTheLooseAliasesThatThereAre) {
  const Offer loose{.aliasing = Aliasing::loose};
  const std::string written = "x = array shape=4; v = reshape x shape=2x2; relu v out=v;";
  EXPECT_EQ(verdict(loose, written + "w = reshape v shape=4; read w; read v; drop x"), "kept");
  EXPECT_NE(verdict(loose, written + "read x"), "kept");
  EXPECT_NE(verdict(loose, written + "w = reshape v shape=4; relu w out=w; read v"), "kept");
  EXPECT_EQ(verdict(loose, "x = array shape=4; v = reshape x shape=2x2; relu v out=v req=null; read x"),
            "kept");
}

}  // namespace
}  // namespace layoutfuzz
