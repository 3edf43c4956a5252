#include <set>

#include <gmock/gmock.h>

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/harness/fill.hpp>

#include "audit/import/inventory.hpp"
#include "audit/import/statement.hpp"
#include "harness/testing/setups.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz::imports {
namespace {

using test::contains;

const ImportTarget newest{"3.13.4"};

Inventory inventory_of(std::string text, const std::string& name = "log", const std::string& driver = "") {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(fmemopen(text.data(), text.size(), "rb"),
                                                               std::fclose);
  Inventory inventory;
  inventory.read(stream.get(), name, driver);
  return inventory;
}

std::string log_named(const std::string& name) {
  return read_file(test::source_path("corpus/logs/" + name), 1 << 20);
}

// Its program, or why it has none.
std::string program_of(const Entry& entry, const ImportTarget& target = newest) try {
  return print(import_problem(description_of(entry), target).program);
} catch (const Unrunnable& refusal) {
  return "refused: " + refusal.reason;
}

std::string program_of(const std::string& line, const ImportTarget& target = newest) {
  return program_of(inventory_of(line + "\n").entries.at(0), target);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

// All that an audit depends on.
std::string digest(const std::string& log) {
  std::string text;
  for (const Entry& entry : inventory_of(log).entries)
    text += entry.text + " " + std::to_string(entry.runs) + entry.conditions.isa +
            std::to_string(entry.conditions.threads) + "\n";
  return text;
}

const std::string exec = "onednn_verbose,v1,primitive,exec,cpu,";

TEST(Import, EveryLineOfResNet50InInt8IsAStep) {
  const Inventory inventory = inventory_of(log_named("resnet50-int8.log"));
  Index runs = 0;
  for (const Entry& entry : inventory.entries) {
    EXPECT_FALSE(program_of(entry).starts_with("refused")) << entry.text << "\n" << program_of(entry);
    EXPECT_EQ(entry.conditions, (Conditions{"avx512_core", 1, "3.12.0"}));
    runs += entry.runs;
  }
  EXPECT_EQ(inventory.entries.size(), 92);
  EXPECT_EQ(runs, 234 - 7);
}

TEST(Import, ReadsEachReleaseAndRefusesOnlyWhatIsNotOurs) {
  std::map<Index, std::string> refused;
  for (const Entry& entry : inventory_of(log_named("releases.log")).entries) {
    if (program_of(entry).starts_with("refused")) refused[entry.line] = program_of(entry);
  }
  using testing::HasSubstr, testing::Pair;
  EXPECT_THAT(refused,
              testing::ElementsAre(Pair(50, HasSubstr("GPU")), Pair(52, HasSubstr("limit of 2^32"))));
}

TEST(Import, ALineKeepsItsTypesLayoutsAttributesAndPostOps) {
  for (const auto& [line, part] : std::vector<std::pair<std::string, std::string>>{
           {"gemm_api,,undef,src_f32::blocked:ba:f0 wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0,lda:9 "
            "attr-post-ops:sum:2 ,,3x4:4x5,0",
            "array shape=9x4 layout=ba"},
           {"rnn,ref,forward_inference,src_layer:u8::blocked:abc::f0 wei_layer:s8:a:opaque:::f4 "
            "wei_iter:s8:a:opaque:::f4 "
            "bias:f32::blocked:abcd::f0 "
            "dst_layer:u8::blocked:abc::f0,rnn_data_qparams:64:128;,alg:vanilla_gru "
            "direction:bidirectional_concat activation:undef flags:,l1t5mb2sic8slc4dhc8dic8,0",
            "cell=gru direction=concat weights=any data_scale=64 data_shift=128"},
           {"convolution,jit,forward_inference,src:u8::blocked:acdb::f0 wei:s8:a:blocked:Abcde16a::f8:zpm3 "
            "bia:f32::blocked:a::f0 "
            "dst:u8::blocked:acdb::f0,attr-scratchpad:user attr-scales:wei:3:f32 attr-zero-points:src0:0:s32 "
            "attr-post-ops:sum:0.5+"
            "eltwise_relu:0.1,alg:convolution_direct,g2mb1_ic4oc6_ih8oh4kh3sh2dh0ph0_iw9ow7kw2sw1dw1pw0,1",
            "conv x0 x1 x2 stride=2x1 dilation=1x2 pad_end=1x0 groups=2 weights=any src_zero_points=x4 "
            "weights_scales=x3:1 out=x5 post=sum:0.5,relu:0.1"},
           {"matmul,jit,undef,src:f32::blocked:ab:96x1:f0 wei:f32::blocked:ba::f0 "
            "dst:f32::blocked:ab::f0,,,2x32:32x4,1",
            "x0 = array shape=2x96 range=-12,12\nx1 = slice x0 axis=1 begin=0 end=32 via=pointer\nx2 = array "
            "shape=32x4 layout=ba"},
           {"matmul,jit,undef,src:f32::blocked:ab::f0 wei:s4::blocked:ab::f0 "
            "dst:f32::blocked:ab::f0,attr-fpmath:bf16:true "
            "attr-scales:wei:3:f16:32x1,runtime_dims_masks:1:0,2x64:64x4,1",
            "runtime=m fpmath=bf16 dtype=f32 layout=ab scratchpad=library weights_scales=x2:3:32x1"},
           {"reorder,jit,undef,src:f32::blocked:abcde::f0 dst:f32::blocked:debcA16a::f0,,,32x1x1x3x3,1",
            "layout=decbA16a"},
           {"reorder,jit,undef,src:f32::blocked:abcde::f0 dst:f32::blocked:BAcde8b8a::f0,,,24x16x2x2x2,1",
            "x1 = array shape=16x24x2x2x2 layout=ABcde8a8b\nx2 = permute x1 order=1,0,2,3,4\ncopy x0"},
           {"inner_product,jit,forward_inference,src_f32::blocked:ab:f0 wei_f32::blocked:ab:f0 "
            "dst_f32::blocked:ab:f0,attr-fpmath_mode:fpmath_mode_bf16 ,,mb1ic2oc3,1",
            "fpmath=bf16"},
           {"pooling,jit,forward_inference,src:f32::blocked:abc::f0 "
            "dst:f32::blocked:abc::f0,,alg:pooling_max,mb1ic1_iw4ow4kw1sw0,1",
            "refused: stride"},
           {"reorder,jit,undef,src:s8::blocked:ab::f0 dst:s8::blocked:BA16a64b4a::f8:zpm2,,,64x64,1",
            "dst_compensation=zero_point compensation_mask=2"},
           {"softmax,jit,forward_inference,src:s8::blocked:ab::f0 "
            "dst:u8::blocked:ab::f0,attr-scales:src0:0,alg:softmax_accurate axis:1,2x3,1",
            "output_scales="},
           {"eltwise,jit,forward_inference,data:f32:0:blocked:ab::f0,,alg:eltwise_log alpha:0 beta:0,2x3,1",
            "x0 = array shape=3x3 range=1,12\nx1 = slice x0 begin=1 end=3 via=submemory"},
           {"eltwise,jit,forward_inference,data:f32::blocked:ab::f0,,alg:eltwise_hardswish alpha:0.3 "
            "beta:0.5,2x3,1",
            "refused: the language has eltwise_hardswish only"},
           {"matmul,jit,undef,src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 "
            "dst:f32::blocked:ab::f0,attr-dropout:any,,2x3:3x4,1",
            "refused: the language has no attribute dropout"},
       }) {
    EXPECT_TRUE(contains(program_of(exec + line), part));
  }
}

TEST(Import, ScalesAreSaidInTheTermsOfTheReleaseUnderTest) {
  const auto dense = [](const std::string& scales) {
    return exec +
           "inner_product,jit,forward_inference,src:u8::blocked:ab::f0 wei:s8::blocked:ab::f0 "
           "dst:u8::blocked:ab::f0," +
           scales + ",,mb2ic8oc4,1";
  };
  EXPECT_TRUE(contains(program_of(dense("attr-oscale:2")), "weights_scales=x2:1"));
  EXPECT_TRUE(contains(program_of(dense("attr-scales:src0:0+dst:0+wei:1"), {"2.6.3"}), "output_scales=x2:2"));
}

TEST(Import, ABatchLineIsTheProblemOfItsLogLine) {
  EXPECT_EQ(program_of("--conv --dir=FWD_B --dt=u8:s8:u8 --stag=axb --dtag=nhwc --attr-scales=wei:per_oc "
                       "--attr-post-ops=relu+add:f32:per_oc ic8ih7oc4kh3ph1n\"a\""),
            program_of(exec + "convolution,jit,forward_training,src:u8::blocked:acdb::f0 "
                              "wei:s8:a:blocked:abcd::f0 bia:f32::blocked:a::f0 "
                              "dst:u8::blocked:acdb::f0,attr-scales:wei:1:f32 "
                              "attr-post-ops:eltwise_relu+binary_add:f32:2,alg:convolution_direct,"
                              "mb2_ic8oc4_ih7oh7kh3sh1dh0ph1_iw7ow7kw3sw1dw0pw1,1"));
  const std::vector<Entry> entries = inventory_of(log_named("benchdnn.batch")).entries;
  ASSERT_EQ(entries.size(), 14);
  EXPECT_TRUE(contains(program_of(entries[2]), "conv_grad_data"));
  for (const Entry& entry : entries)
    EXPECT_EQ(program_of(entry).starts_with("refused"), &entry == &entries.back()) << entry.text;
  EXPECT_TRUE(inventory_of("--verbose is on\n100%\nloss 0.3 at 2x3\n").entries.empty());
}

TEST(Import, ADamagedLogGivesWhatTheCleanOneDoes) {
  const std::string clean = log_named("graph-attention-select-mask.log"), wanted = digest(clean),
                    start = "onednn_verbose,v1,";
  ASSERT_EQ(inventory_of(clean).entries.size(), 4);
  for (const auto& [from, to] : std::vector<std::pair<std::string, std::string>>{
           {start, " 45%|####5     | 9/20\r 50%|#####     | 10/20" + start},
           {start, "> `" + start},
           {start, "\x1b[1;32m[ RUN ]\x1b[0m $ " + start},
           {start, "**onednn\\_verbose**,v1,"},
           {start, start + "1693533460193,346924,"},
           {start, std::string(300'000, '.') + start},
           {start, R"({"time": "10.1", "log": ")" + start},
           {"\n", "\\n\", \"time\": \"10.1\"}\n"},
           {",softmax,", ",**softmax**,"},
           {",0.0", ",0,0"},
           {"\n", "`\r\n"},
           {"\n", "\r"},
           {"\n", ""},
       }) {
    EXPECT_EQ(digest(replaced(clean, from, to)), wanted) << to.substr(0, 60);
  }
  std::string wide = "\xff\xfe";
  for (const char c : clean) wide += {c, '\0'};
  EXPECT_EQ(digest(wide), wanted);
  EXPECT_EQ(inventory_of(clean + clean).entries.size(), 4);
  EXPECT_EQ(inventory_of(clean + clean).entries[0].runs, 16);
}

TEST(Import, TheHeaderNamesTheInstructionSet) {
  for (const auto& [words, isa] : std::initializer_list<std::pair<std::string, std::string>>{
           {"Intel SSE4.1", "sse41"},
           {"Intel AVX", "avx"},
           {"Intel AVX2 with Intel DL Boost", "avx2_vnni"},
           {"Intel AVX2 with Intel DL Boost, float16 and bfloat16 support", "avx2_vnni_2"},
           {"Intel AVX-512 with AVX512BW, AVX512VL, and AVX512DQ extensions", "avx512_core"},
           {"Intel AVX-512 with Intel DL Boost and bfloat16 support", "avx512_core_bf16"},
           {"Intel AVX-512 with float16, Intel DL Boost and bfloat16 support", "avx512_core_fp16"},
           {"Intel AVX 10.1", "avx512_core_fp16"},
           {"Intel AVX10.1 and Intel AMX with bfloat16 and 8-bit integer support", "avx512_core_amx"},
           {"AArch64 SVE (256 bits)", "sve_256"},
           {"Generic", "Generic"}}) {
    const std::string log = "onednn_verbose,info,cpu,isa:" + words + "\n" + exec + "sum\n";
    EXPECT_EQ(inventory_of(log).entries.at(0).conditions.isa, isa);
  }
}

TEST(Import, Utf16IsDecodedAndHidesNoPlainLineAfterIt) {
  const std::string line =
      exec + "reorder,jit,undef,src_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,,,3x4,0.1\n";
  for (const bool big_endian : {false, true}) {
    // U+4E0A has the byte of a line feed, and U+D800 is half of a pair. The file takes several reads.
    std::u16string text = u"\xFEFF\xD800" + std::u16string(200'000, u'\x4E0A') + u'\n';
    text.append(line.begin(), line.end());
    std::string bytes;
    for (const char16_t unit : text) {
      for (const bool high : {big_endian, !big_endian}) bytes += static_cast<char>(high ? unit >> 8 : unit);
    }
    EXPECT_EQ(inventory_of(bytes).entries.at(0).line, 2);
    EXPECT_EQ(inventory_of(bytes + line).entries.at(0).runs, 2);
  }
}

TEST(Import, ALineThatIsCutShortIsNeverTakenForAnotherProblem) {
  const std::string line = exec +
                           "matmul,jit,undef,src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 "
                           "dst:f32::blocked:ab::f0,,,2x3:3x45,0.1\n";
  const std::string whole = program_of(line);
  // Wherever it is wrapped, either it is whole or something is refused.
  for (std::size_t at = 1; at < line.size(); ++at) {
    const std::vector<Entry> entries = inventory_of(line.substr(0, at) + "\n" + line.substr(at)).entries;
    ASSERT_FALSE(entries.empty()) << at;
    for (const Entry& entry : entries)
      EXPECT_THAT(program_of(entry), testing::AnyOf(whole, testing::StartsWith("refused"))) << at;
  }
  EXPECT_EQ(inventory_of(line + line.substr(0, line.size() - 6)).entries.size(), 2);
}

using Cases = std::vector<std::pair<std::string, std::string>>;

const std::string plain_matmul = exec +
                                 "matmul,jit,undef,src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 "
                                 "dst:f32::blocked:ab::f0,ATTRIBUTES,AUXILIARY,2x3:3x4,1";

std::string matmul_with(const std::string& from, const std::string& to) {
  return replaced(replaced(replaced(plain_matmul, from, to), "ATTRIBUTES", ""), "AUXILIARY", "");
}

TEST(Import, AFieldThatIsNotUnderstoodLeavesItsProblemUnchecked) {
  ASSERT_TRUE(contains(program_of(matmul_with("jit", "gemm")), "= matmul"));
  for (const auto& [from, to, reason] : std::vector<std::array<std::string, 3>>{
           {"v1", "v2", "no line of this kind"},
           {"primitive", "ukernel", "ukernel API"},
           {"primitive", "future", "no line of this kind"},
           {"exec", "exec:later", "no line of this kind"},
           {"cpu", "npu", "no engine 'npu'"},
           {"undef", "sideways", "no direction"},
           {"wei:f32", "wei:u2", "no type u2"},
           {"wei:f32:", "wei:f32:z", "no mark"},
           {"wei:f32:", "wei:f32:o", "padding before a dim"},
           {"wei:f32::blocked", "wei:f32::grouped", "no memory format 'grouped'"},
           {"::f0 dst", "::f32 dst", "no flags of a memory"},
           {"::f0 dst", "::f0:q1 dst", "no part of a memory 'q1'"},
           {"src:f32::blocked:ab:", "src:f32::blocked:ab:0x1", "no view with the strides 0x1"},
           {" dst", " reduce:f32::blocked:ab::f0 dst", "no operand of matmul 'reduce'"},
           {" dst", " wei:f32::blocked:ba::f0 dst", "wei twice"},
           {"ATTRIBUTES", "attr-scales:wei:0:f32:later", "no type later"},
           {"ATTRIBUTES", "attr-scales:src0:3:e8m0:1x3:dynamic_mx", "only for the result"},
           {"ATTRIBUTES", "attr-zero-points:wei:2:u2", "no type u2"},
           {"ATTRIBUTES", "attr-scratchpad:shared", "no scratchpad mode"},
           {"ATTRIBUTES", "attr-rounding-mode:dst:stochastic", "stochastic"},
           {"ATTRIBUTES", "attr-post-ops:sum:1:0:f32:more", "no part of a post-op 'more'"},
           {"ATTRIBUTES", "attr-post-ops:binary_add:f32:3:grouped", "grouped memory"},
           {"AUXILIARY", "reduce:src", "no option of matmul 'reduce'"},
           {"3x4,", "3x4:2x5,", "no operand has the shape 2x5"},
           {"3x4,", "3x4_g2,", "is no whole number"},
       }) {
    EXPECT_THAT(program_of(matmul_with(from, to)),
                testing::AllOf(testing::StartsWith("refused"), testing::HasSubstr(reason)));
  }
  const std::string data = ",jit,forward_inference,src:f32::blocked:abc::f0 dst:f32::blocked:abc::f0";
  for (const auto& [line, reason] : Cases{
           {"softmax" + data + ",,alg:softmax_accurate_inf_as_zero axis:2,2x4x16,1", "no algorithm"},
           {"layer_normalization" + data + ",,flags:CZ,2x4x16,1", "no flags 'CZ'"},
           {"layer_normalization" + data + " stats:f32::blocked:ba::f0,,flags:G,2x4x16,1", "statistics"},
           {"pooling" + data + ",,alg:pooling_max,mb1ic1_iw8ow3kw3sw1pw0,1", "negative padding"},
           {"pooling" + data + ",,alg:pooling_max,mb1ic1_iw8ow6kw3sw1pw0qw1,1", "no size of pooling 'qw'"},
       }) {
    EXPECT_TRUE(contains(program_of(exec + line), reason));
  }
}

TEST(Import, StridesExponentsAndAChosenResultAreKept) {
  const auto first_of = [](const char* name) {
    return program_of(inventory_of(log_named(name)).entries.at(0));
  };
  EXPECT_TRUE(contains(first_of("strided-bias.log"), "x3 = slice x2 begin=0 end=31 step=2 via=pointer"));
  EXPECT_THAT(first_of("resample-1x1.log"),
              testing::EndsWith("resample x0 mode=linear shape=2x256x33x33 dtype=f32\n"));
  EXPECT_TRUE(
      contains(program_of(matmul_with("ATTRIBUTES", "attr-post-ops:eltwise_clip:0:1e+06+eltwise_relu")),
               "post=clip:0:1000000,relu"));
  EXPECT_TRUE(contains(program_of(exec + "reorder,jit,undef,src:f32::blocked:aBc8b:96x24x8:f0 "
                                         "dst:f32::blocked:abc::f0,,runtime-dim-mask:0,2x16x3,1"),
                       "x0 = array shape=2x32x3 layout=aBc8b\nx1 = slice x0 axis=1 begin=0 end=16"));
}

TEST(Import, AGraphIsCheckedOnlyIfItsOperationsAndSettingsAreOurs) {
  const auto graph = [](const std::string& names, int scalars, const std::string& settings) {
    std::string tensors;
    for (const char* name : {"in0", "in1", "in2"})
      tensors += name + std::string("_f32:0:strided:undef:1x2x3x8:48s24s8s1 ");
    for (int i = 0; i < scalars; ++i) tensors += "in3_f32:0:strided:undef:1:1 ";
    return program_of("onednn_verbose,v1,graph,exec,cpu,1,sdp," + names + ",," + tensors +
                      "out0_f32:0:strided:undef:1x2x3x8:48s24s8s1," + settings + ",dnnl_backend,1");
  };
  EXPECT_TRUE(contains(graph("a;b;c;d", 1, "fpm:strict"), "attention x0 x1 x2 scale=0.25 dtype"));
  EXPECT_TRUE(contains(graph("a;b;c;d;e;f;g;h", 2, "fpm:strict"), "scale=0.25 causal=top_left"));
  EXPECT_TRUE(contains(graph("a;b;c;d;e;f;g", 1, "fpm:strict"), "x2 causal=top_left"));
  EXPECT_TRUE(contains(graph("a;b;c;d;e;f;g", 2, "fpm:strict"), "soft-capping"));
  EXPECT_TRUE(contains(graph("a;b;c;d;e;f;g", 3, "fpm:strict"), "soft-capping"));
  EXPECT_TRUE(contains(graph("a;b;c;d", 1, "fpm:bf16"), "no fpmath mode for a graph"));
  EXPECT_TRUE(contains(graph("a;b;c;d", 1, "fpm:strict,future_kernel_t"), "'future_kernel_t'"));
}

TEST(Import, ABatchLineMeansWhatItDoesToBenchdnn) {
  for (const auto& [line, part] : Cases{
           {"--matmul --attr-post-ops=add:f32:per_oc 2x3x4:2x4x5", "x2 = array shape=1x3x1"},
           {"--lnorm --attr-post-ops=add:f32:per_oc 2x3x5", "x1 = array shape=1x1x5"},
           {"--matmul --attr-scales=wei:per_oc 2x3x4:2x4x5", "weights_scales=x2:4"},
           {"--matmul --attr-scales=wei:2 2x3x4:2x4x5", "weights_scales=x2:2"},
           {"--matmul --attr-scales=wei:per_dim_1 2x3x4:2x4x5", "refused: benchdnn has no policy per_dim_1"},
           {"--matmul --attr-post-ops=select:f32.common 2x4:4x5",
            "x2 = array shape=1x1\nx3 = array shape=2x5 dtype=s8"},
           {"--prelu --sdt=bf16:bf16 2x8x4:1x8x1", "prelu x0 x1 propagation=training dtype=bf16"},
           {"--prelu --dir=BWD_DW 2x8x4:1x8x1", "prelu_grad x0 x1 x2"},
           {"--conv --dir=BWD_WB ic4ih3oc8kh1", "conv_grad_parameters x0 x1"},
           {"--deconv --dir=BWD_D ic4ih3oc8kh1", "deconv_grad_data x0 x1"},
           {"--conv --attr-post-ops=relu+dw:k3s2p1 ic8ih4oc8kh1", "dw_stride=2 between=relu"},
           {"--lrn --dir=BWD_D ic4ih3", "lrn_grad x0 x1"},
           {"--gnorm --dir=BWD_DW --flags=CH g2ic4ih3", "group_norm_grad x0 x1 x2 x3 x4 groups=2"},
           {"--resampling --dir=BWD_D ic4ih3oh6", "resample_grad x0"},
           {"--bnorm --flags=R ic4ih3", "activation=relu"},
           {"--bnorm --dir=FWD_I --flags=GR ic4ih3", "relu=flag"},
           {"--bnorm --dir=BWD_DW --flags=CHR ic4ih3", "batch_norm_relu_grad x0 x1 x2 x3 x4 x5"},
           {"--reduction --alg=norm_lp_max --p=3 2x4:2x1", "mode=lp_max p=3"},
           {"--matmul --attr-scales=wei:host_scalar:2 2x3:3x4", "scalars=host"},
           {"--concat --sdt=s8 --ddt=f32 2x3:2x3", "axis=1 dtype=s8"},
           {"--softmax --dir=BWD_D --sdt=f32 --ddt=bf16 2x3", "x1 = array shape=2x3 dtype=bf16"},
           {"--eltwise 17", "shape=17"},
           {"--conv oc4kh3ih5ic2n\"a\"", "x1 = array shape=4x2x3x3"},
           {"--conv ic2iw8ow4oc2kw3sw2pw1", "pad=1 pad_end=0"},
           {"--conv mb2ic4ih8oh3oc6kh3sh1", "refused: the language has no negative padding"},
           {"--bnorm ic3ih2eps0.5", "epsilon=0.5"},
           {"--bnorm --dir=BWD_D ic3ih2", "epsilon=0.0625"},
           {"--lnorm --flags=CH --ss_dt=bf16 2x8", "x2 = array shape=8 dtype=bf16"},
           {"--lnorm --dir=BWD_DW --flags=CH 2x3x8", "x5,x6,x7 = layer_norm_grad x0 x1 x2 x3 x4"},
           {"--lnorm --dir=BWD_D --stat_tag=ba 2x3x8", "x2 = array shape=2x3 layout=ba"},
           {"--lnorm --dir=BWD_D --flags=M 2x8", "refused: the language has no gradient of rms_norm"},
           {"--bnorm --dir=BWD_DW --flags=H ic3ih2", "x4,-,x5 = batch_norm_grad x0 x1 mean=x2 variance=x3"},
           {"--lnorm --flags=H 2x8", "layer_norm_training x0 shift=x1"},
           {"--lnorm --stat_tag=ba 2x3x8", "refused: the language has no layout for a layer"},
           {"--reorder --runtime-dim-mask=63 2x3", "runtime=all"},
           {"--reorder --runtime-dim-mask=1 2x3", "refused"},
           {"--eltwise --impl=ref 2x3", "refused: the language cannot pick"},
           {"--eltwise --skip-impl=ref 2x3", "= relu"},
           {"--eltwise --stag=ba 2x3", "refused: the reader knows no option --stag"},
           {"--eltwise --dt=f32:s8:u8 2x3", "refused: --dt has 3 values"},
           {"--engine=gpu --eltwise --reset 2x3", "refused: it is for a GPU"},
           {"mb1ic8_ih4oh8_iw4ow8", "refused: the file names no driver"},
       }) {
    EXPECT_TRUE(contains(program_of(line), part)) << line;
  }
}

std::vector<std::string> texts_of(const Inventory& inventory) {
  std::vector<std::string> texts;
  for (const Entry& entry : inventory.entries) texts.push_back(entry.text + entry.reason);
  return texts;
}

TEST(Import, ABatchIsWordsWhateverItsLinesAre) {
  const std::vector<std::string> wanted{"--eltwise --dt=f32 2x3", "--eltwise --dt=s8 2x3",
                                        "--eltwise --dt=f32 7", "--eltwise --dt=s8 7"};
  for (const char* text :
       {"--eltwise --dt=f32,s8 2x3 7", "\xef\xbb\xbf--eltwise\r\n\r\n--dt=f32,s8\r\n2x3\t7\r\n",
        "# a\r--eltwise\r--dt=f32,\\\r  s8 # b\r2x3\r7", "--eltwise --dt=f32, \\\n s8\n2x3\n7\n",
        "$ ./benchdnn -v1 --mode=C --eltwise \\\n --dt=f32,s8 \\\n 2x3 7\n",
        "--eltwise --dt=f32,s8 --match=[37]$ 2x3 2x4 7"}) {
    EXPECT_EQ(texts_of(inventory_of(text)), wanted) << text;
  }
  EXPECT_THAT(
      texts_of(inventory_of("--sum 2x3\nsdt=s8 2x4\n")),
      testing::ElementsAre("--sum 2x3", testing::HasSubstr("neither benchdnn's options nor a problem")));
  EXPECT_EQ(
      inventory_of("ONEDNN_MAX_CPU_ISA=AVX2 OMP_NUM_THREADS=3 benchdnn --sum 2x3").entries.at(0).conditions,
      (Conditions{"avx2", 3}));
}

TEST(Import, ALogOfTheThreadpoolRuntimeNamesThatBuild) {
  const std::string info = "onednn_verbose,v1,info,";
  const Inventory inventory = inventory_of(info + "oneDNN v3.13.4 (commit N/A)\n" + info +
                                           "cpu,runtime:threadpool,nthr:2\n" + exec + "sum,cut short\n");
  EXPECT_EQ(inventory.entries.at(0).conditions, (Conditions{"", 2, "3.13.4-threadpool"}));
}

TEST(Import, ABatchIncludesOthersWhoseOptionsLast) {
  const test::Scratch scratch;
  write_file(scratch / "sets/outer", "--dt=s8 --batch=inner --batch=outer --batch=absent");
  write_file(scratch / "sets/inner", "\n2x3\n--alg=abs");
  const Inventory inventory = inventory_of("--batch=sets/outer 4x5", scratch / "test", "eltwise");
  using testing::HasSubstr;
  EXPECT_THAT(texts_of(inventory),
              testing::ElementsAre("--eltwise --dt=s8 2x3", HasSubstr("includes itself"),
                                   HasSubstr("not found"), "--eltwise --alg=abs --dt=s8 4x5"));
  EXPECT_EQ(inventory.entries[0].file, scratch / "sets/inner");
  EXPECT_EQ(inventory.entries[0].line, 2);
}

TEST(Import, ACreationCountsAsAProblemButNotAsARunAndAMessageAsNeither) {
  const std::string rest = ",cpu,eltwise,jit,forward_inference,data:f32::blocked:a::f0,,alg:eltwise_relu,",
                    start = "onednn_verbose,primitive,";
  const Inventory inventory =
      inventory_of(start + "create:cache_miss" + rest + "3,1\n" + start + "exec" + rest + "3,1\n" + start +
                   "create" + rest + "4,1\n" + start + "create:dispatch" + rest + "5,no\n" + start +
                   "exec:check" + rest + "6,no\n" + start + "error" + rest + "7,no\n");
  ASSERT_EQ(inventory.entries.size(), 2);
  EXPECT_EQ(inventory.entries[0].runs, 1);
  EXPECT_EQ(inventory.entries[1].runs, 0);
}

TEST(Import, ALogOfTheFirstReleasesIsRefused) {
  EXPECT_THAT(
      [] {
        inventory_of(
            "\nmkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_nchw out:f32_nChw8c,num:1,2x16x7x7,0.5\n");
      },
      testing::ThrowsMessage<BadInput>(testing::HasSubstr("log:2: this is a log of MKL-DNN 0.x")));
}

TEST(Import, ProblemsPastTheLimitAreCountedInOneEntry) {
  std::string log;
  for (std::size_t i = 0; i < Inventory::most_entries + 3; ++i)
    log += "dnnl_verbose,exec,cpu,sum,,,,,," + std::to_string(i) + ",1\n";
  const Inventory inventory = inventory_of(log);
  EXPECT_EQ(inventory.entries.size(), Inventory::most_entries + 1);
  EXPECT_EQ(inventory.entries.back().runs, 3);
  EXPECT_TRUE(contains(program_of(inventory.entries.back()), "past the limit"));
}

// Of a program that has only arrays before its last step.
std::vector<double> result_of(const Program& program) {
  Checker checker;
  std::vector<Expected> storages;
  for (const Step& step : std::span(program.steps).first(program.steps.size() - 1)) {
    const ArrayInfo& array = *checker.add(step).output;
    storages.push_back({fill(step, array.dtype, count(array.shape()))});
  }
  std::vector<double> values;
  const Expectation expected = expect(checker.add(program.steps.back()), storages).value();
  for (const reference::Number& number : expected.results[0].numbers) values.push_back(number.value);
  return values;
}

TEST(Import, AQuantizedResultUsesItsRange) {
  for (const char* attributes : {"--attr-scales=src:common+wei:per_oc+dst:common",
                                 "--attr-scales=dst:common --attr-zero-points=src:common", ""}) {
    const Program program =
        parse(program_of(std::string("--ip --dt=u8:s8:s8 ") + attributes + " mb4ic1024oc50"));
    const std::vector<double> values = result_of(program);
    std::set<long> distinct;
    for (const double value : values) distinct.insert(std::lround(std::clamp(value, -128., 127.)));
    EXPECT_GT(distinct.size(), 25) << print(program);
    EXPECT_LT(std::ranges::count_if(values, [](double value) { return std::fabs(value) >= 127; }), 20)
        << print(program);
  }
}

}  // namespace
}  // namespace layoutfuzz::imports
