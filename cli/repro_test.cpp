#include <algorithm>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"
#include "harness/testing/support.hpp"
#include "harness/worker/processor.hpp"
#include "triage/known/known.hpp"

namespace layoutfuzz::cli {
namespace {

using Words = std::vector<std::string>;

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

class Repro : public testing::Test {
 protected:
  static Finished repro_of(const std::string& file, const std::string& format, const Words& flags = {}) {
    Words command{test::layoutfuzz_program(), "repro", file, "--as", format};
    command.insert(command.end(), flags.begin(), flags.end());
    return run_process(command);
  }

  // Steps may be parted by semicolons.
  Finished repro(std::string program, const std::string& format = "cpp", const Words& flags = {}) {
    std::replace(program.begin(), program.end(), ';', '\n');
    write_file(scratch_ / "program.lf", program);
    return repro_of(scratch_ / "program.lf", format, flags);
  }

  std::string release() {
    const std::string text = repro("x = array shape=1; read x").out, before = "On oneDNN ";
    const std::size_t at = text.find(before) + before.size();
    return text.substr(at, text.find(' ', at) - at);
  }

  std::string compile(const std::string& source) {
    write_file(scratch_ / "repro.cpp", source);
    Words command{
        LAYOUTFUZZ_COMPILER, "-std=c++17", "-Wall", "-Wextra", "-Werror", scratch_ / "repro.cpp", "-o",
        scratch_ / "repro",  "-ldnnl"};
    if (const fs::path prefix = LAYOUTFUZZ_ONEDNN_PREFIX; !prefix.empty()) {
      const std::string lib = prefix / "lib";
      command.insert(command.end(), {"-isystem", prefix / "include", "-L" + lib, "-Wl,-rpath," + lib});
    }
    const Finished compiled = run_process(command);
    if (compiled.status != 0) throw std::runtime_error(compiled.err);
    return scratch_ / "repro";
  }

  // Compiling dnnl.hpp takes seconds, so all sources go into one program, each in a namespace. One that
  // replaces a function of the C library cannot.
  std::vector<Finished> run_all(const Words& sources) {
    std::string includes, bodies, calls;
    std::map<std::size_t, Finished> apart;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (has(sources[i], "extern \"C\"")) {
        apart[i] = run_process({compile(sources[i])});
        continue;
      }
      std::istringstream lines(sources[i]);
      for (std::string line; std::getline(lines, line);)
        includes += line.starts_with("#include") ? line + '\n' : "";
      bodies += fmt::format("namespace case{} {{\n{}}}\n", i, sources[i]);
      calls += fmt::format("if (atoi(argv[1]) == {0}) return case{0}::main(argc, argv);\n", i);
    }
    const std::string program =
        compile(includes + bodies + "int main(int argc, char **argv) {\n" + calls + "return 99; }\n");
    std::vector<Finished> results;
    for (std::size_t i = 0; i < sources.size(); ++i)
      results.push_back(apart.contains(i) ? apart[i] : run_process({program, std::to_string(i)}));
    return results;
  }

  test::Scratch scratch_;
};

struct Example {
  std::string steps;     // after the arrays below
  std::string shows;     // a part of its C++
  std::string benchdnn;  // a part of its command line, or of the reason why there is none
};

const std::string arrays =
    "x = array shape=2x4x3x3; dx = array shape=2x4x3x3; c = array shape=4 range=1,5; w = array shape=4x4x1x1;"
    "a = array shape=2x4; b = array shape=4x4;";

const std::vector<Example> examples{
    {"y = copy x scale=0.5 layout=aBcd8b",
     "reorder::", "--reorder --sdt=f32 --ddt=f32 --stag=abcd --dtag=aBcd8b"},
    {"q = array shape=4 dtype=u8; y = copy q zero_point=3 dtype=s8", "zero_point = 3",
     "--attr-zero-points=src:common:3"},
    {"h = array shape=3 dtype=f16 values=-0.5,3,0.00001; y = copy h dtype=f32", "tensor<f16>", "--sdt=f16"},
    {"h = array shape=3 dtype=bf16 values=-0.5,3,100; y = copy h dtype=f32", "tensor<bf16>", "--sdt=bf16"},
    {"p = permute x order=0,2,3,1; read p", ".permute_axes({0, 3, 1, 2})", "--stag=adbc --dtag=abcd"},
    {"v = slice x axis=1 begin=1 end=3; read v", ".submemory_desc({2, 2, 3, 3}, {0, 1, 0, 0})",
     "no sub-memory offsets"},
    {"relayout x layout=ABc4b4a shape=2x4x9", "tag_named(\"ABc4b4a\")", "--dtag=ABc4b4a"},
    {"s = array shape=scalar; y = sum s s scales=1,2", "sum::", "--stag=a:a --dtag=any --scales=1:2"},
    {"y = concat a b", "concat::", "--axis=0 --attr-scratchpad=user 2x4:4x4"},
    {"e = array shape=0x4; y = add e c", "binary::", "dims of 0"},
    {"add x dx out=x req=inplace", "binary::", "--alg=ADD --inplace=true"},
    {"v = slice b begin=2 end=4 via=pointer; div a c out=v", "t_b.data + 8", "2x4:1x4"},
    {"z = array shape=4 values=0,1; y = div c z", "NAN", "--alg=DIV"},
    {"y = hardswish x", "eltwise_forward::", "--alg=hardswish --alpha=0.16666667 --beta=0.5"},
    {"y = soft_relu_grad x dx", "eltwise_backward::", "--eltwise --dir=BWD_D"},
    {"g = array shape=4x2x2x2; y = conv x g c groups=2 pad=1x0 weights=any", "reordered(",
     "g2mb2ic4ih3iw3_oc4oh4ow2_kh2kw2_sh1sw1_ph1pw0_dh0dw0\n"},
    {"y = conv_grad_data dx w shape=2x4x3x3", "convolution_backward_data::", "--conv --dir=BWD_D"},
    {"y = conv_grad_weights x dx shape=4x4x1x1", "convolution_backward_weights::", "--conv --dir=BWD_W"},
    {"y = deconv x w stride=2x2", "deconvolution_forward::", "mb2ic4ih3iw3_oc4oh5ow5_kh1kw1_sh2sw2"},
    {"y = dense a b c", "inner_product_forward::", "mb2ic4oc4"},
    {"y = dense_grad_data a b", "inner_product_backward_data::", "--ip --dir=BWD_D"},
    {"y = dense_grad_weights a a", "inner_product_backward_weights::", "--ip --dir=BWD_W"},
    {"y = array shape=2x4; matmul a b c out=y post=sum,relu,mul:a", "append_binary",
     "--bia_mask=2 --attr-scratchpad=user --attr-post-ops=sum:1+relu:0:0+mul:f32:"},
    {"v = slice b axis=1 begin=0 end=2; y = matmul a v", "matmul::", "--strides=:4x1: "},
    {"y = pool x mode=avg kernel=2x2 stride=2x2", "pooling_forward::", "right padding: -1x-1, not 0x0"},
    {"dy = array shape=2x4x2x2; y = pool_grad x dy kernel=2x2", "DNNL_ARG_WORKSPACE", "--pool --dir=BWD_D"},
    {"y = softmax a", "softmax_forward::", "--alg=SOFTMAX --axis=1"},
    {"s = log_softmax a; y = log_softmax_grad s a", "softmax_backward::", "--alg=LOGSOFTMAX"},
    {"y = reduce x mode=mean axes=1", "reduction::", "2x4x3x3:2x1x3x3"},
    {"y = batch_norm x c c c c", "batch_normalization_forward::", "--flags=GCH"},
    {"y = batch_norm_grad_scale x dx c c c", "batch_normalization_backward::", "--flags=C "},
    {"y, ds, db = batch_norm_grad x dx c c c", "t_ds.expect(", "--flags=CH"},
    {"y, -, db = batch_norm_grad x dx mean=c variance=c", "t_db.expect(", "--flags=H "},
    {"y = batch_norm x mean=c variance=c", "use_global_stats", "--flags=G "},
    {"y = batch_norm_grad_shift x dx c c c", "DNNL_ARG_DIFF_SHIFT", "--bnorm --dir=BWD_DW"},
    {"y = layer_norm a c c", "layer_normalization_forward::", "--flags=CH"},
    {"m = array shape=2 range=1,9; y, ds, db = layer_norm_grad a a c m m",
     "layer_normalization_backward::", "--lnorm --dir=BWD_DW --dt=f32 --tag=ab --stat_tag=abx --flags=CH"},
    {"y, db = conv_grad_parameters x dx shape=4x4x1x1", "diff_bias_md, diff_dst_md", "--conv --dir=BWD_W"},
    {"y = deconv_grad_data dx w shape=2x4x3x3", "deconvolution_backward_data::", "--deconv --dir=BWD_D"},
    {"y, db = deconv_grad_weights x dx shape=4x4x1x1",
     "deconvolution_backward_weights::", "--deconv --dir=BWD_W"},
    {"y, m, v = batch_norm_training x c c activation=relu", "fuse_norm_relu", "--flags=CHR"},
    {"y, m, v = layer_norm_training a c c", "prop_kind::forward_training", "--lnorm --dir=FWD_D"},
    {"y = lrn_grad x dx size=3", "lrn_backward::", "--lrn --dir=BWD_D"},
    {"y = prelu_grad a c a", "prelu_backward::", "--prelu --dir=BWD_DW"},
    {"y = resample_grad dx shape=2x4x2x2", "resampling_backward::", "--resampling --dir=BWD_D"},
    {"y = reduce_norm x axes=1 p=3", "reduction_norm_lp_sum", "--p=3"},
    {"y = lrn x size=3", "lrn_forward::", "mb2ic4ih3iw3_ls3_alpha0.0001_beta0.75_k1"},
    {"y = prelu a c", "prelu_forward::", "2x4:1x4"},
    {"y = resample x shape=2x4x6x6", "resampling_forward::", "mb2ic4ih3iw3_oh6ow6"},
    {"y = shuffle x groups=2", "shuffle_forward::", "--axis=1 --group=2"},
    {"l = array shape=300x1000; y = abs l", "eltwise_abs", "300x1000"},
    {"p = array shape=40 values=1; q = array shape=50 values=2; y = concat p q", "runs({{40, 1}, {50, 2}})",
     "40:50"},
};

TEST_F(Repro, EveryKindOfPrimitivePassesWhereOnednnIsRight) {
  Words sources;
  for (const Example& example : examples) {
    const Finished printed = repro(arrays + example.steps);
    ASSERT_EQ(printed.status, 0) << example.steps << '\n' << printed.err;
    EXPECT_TRUE(has(printed.out, example.shows)) << printed.out;
    EXPECT_TRUE(has(printed.err, "passes")) << example.steps;
    EXPECT_LT(printed.out.size(), 16'000U) << example.steps;
    sources.push_back(printed.out);
  }
  const std::vector<Finished> results = run_all(sources);
  for (std::size_t i = 0; i < examples.size(); ++i) {
    EXPECT_EQ(results[i].status, 0) << examples[i].steps;
    EXPECT_TRUE(results[i].out.ends_with("PASSED\n")) << examples[i].steps << '\n' << results[i].out;
  }
}

// What only oneDNN 3.x has, or means in this way.
TEST_F(Repro, ScalesTinyTypesAndGraphsPassWhereOnednnIsRight) {
  if (release().starts_with("2.")) GTEST_SKIP() << "oneDNN 2.x has none of these";
  const Words programs{
      "y = copy a dtype=s8 src_scales=c:2 scratchpad=library",
      ("p = array shape=2x4 dtype=u8; q = array shape=4x4 dtype=s8 multiple=2; z = array shape=1 dtype=s32;"
       "y = matmul p q dtype=f32 weights_scales=c:2 src_zero_points=z"),
      ("p = array shape=1x64; q = array shape=64x16 dtype=u4; s = array shape=2x16 exponents=-2,2;"
       "y = matmul p q weights_scales=s:3:32x1"),
      "q = array shape=6 dtype=f8_e4m3; y = copy q dtype=f32",
      "y = matmul a b runtime=m fpmath=bf16",
      "q = array shape=2x4 values=0,-inf,1; y = softmax q",
      "s = array shape=1x4x1x1; y = conv x w post=prelu:s",
      "m = array shape=2x4 dtype=s8 range=0,1; y = select a a m",
      "y = rms_norm a c",
      "y = attention x x dx scale=0.02 causal=top_left",
      "y = gated_mlp a b b b"};
  Words sources;
  for (const std::string& program : programs) {
    const Finished printed = repro(arrays + program);
    ASSERT_EQ(printed.status, 0) << program << '\n' << printed.err;
    sources.push_back(printed.out);
  }
  const std::vector<Finished> results = run_all(sources);
  for (std::size_t i = 0; i < programs.size(); ++i)
    EXPECT_TRUE(results[i].out.ends_with("PASSED\n")) << programs[i] << '\n' << results[i].out;
}

TEST_F(Repro, BenchdnnGetsTheProblemOrTheReasonIsGiven) {
  for (const Example& example : examples) {
    const Finished printed = repro(arrays + example.steps, "benchdnn");
    EXPECT_EQ(printed.status, has(printed.err, "benchdnn has no") ? 2 : 0) << printed.err;
    EXPECT_TRUE(has(printed.out + printed.err, example.benchdnn)) << example.steps << '\n'
                                                                  << printed.out << printed.err;
  }
  EXPECT_EQ(repro("x = array shape=2x3; y = relu x", "benchdnn", {"--isa", "sse41", "--threads", "3"}).out,
            "ONEDNN_MAX_CPU_ISA=SSE41 OMP_NUM_THREADS=3 benchdnn --eltwise --dir=FWD_I --dt=f32 --tag=ab "
            "--alg=relu --alpha=0 --beta=0 --attr-scratchpad=user 2x3\n");
}

TEST_F(Repro, ShowsEachWayInWhichAKernelCanGoWrong) {
  const std::string source =
      repro(
          "x = array shape=1x3x1 values=1,2,3; p = array shape=2x3x1 layout=aBc8b values=7;"
          "y = slice p begin=0 end=1; copy x out=y")
          .out;
  const std::string call = "  run(pd, args);\n";
  ASSERT_TRUE(has(source, call)) << source;
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {call + "t_p.data[1] = 5;", "p[0,1,0]: expected 2, actual 5  <- wrong"},
      {call + "t_p.data[8] = 5;", "p[1,0,0]: expected 7, actual 5  <- wrong"},
      {call + "t_x.data[2] = NAN;", "x[0,2,0]: expected 3, actual nan  <- wrong"},
      {call + "t_p.data[3] = 5;", "p, padding at offset 3: expected 0, actual 5"},
      {call + "t_x.data[-1] = 5;", "byte -4 of x, which has 12 bytes, was written"},
      {call + "t_x.data[3] = 5;", "at byte 12 of x, which has 12 bytes"},
      {"args.erase(DNNL_ARG_SRC);" + call, "FAILED: could not execute"},
  };
  Words sources;
  for (const auto& mistake : mistakes)
    sources.push_back(std::string(source).replace(source.find(call), call.size(), mistake.first));
  const std::vector<Finished> results = run_all(sources);
  for (std::size_t i = 0; i < mistakes.size(); ++i) {
    EXPECT_NE(results[i].status, 0) << mistakes[i].first;
    EXPECT_TRUE(has(results[i].out, mistakes[i].second)) << results[i].out;
  }
}

TEST_F(Repro, KnownBugsFailOnTheirReleases) {
  const std::string linked = release();
  Words names, sources;
  for (const KnownBug& bug : load_known(test::source_path("corpus/known"))) {
    if (std::count(bug.releases.begin(), bug.releases.end(), linked) == 0) continue;
    if (!can_show_here(bug, test::core_with()) || is_vast(bug)) continue;
    // A bug of oneDNN's cache takes two primitives, and a reproducer runs one.
    if (std::ranges::count(bug.trigger, "repeated") > 0) continue;
    Words flags{"--threads", std::to_string(bug.threads)};
    if (!bug.isa.empty()) flags.insert(flags.end(), {"--isa", bug.isa});
    const Finished printed = repro_of(test::source_path("corpus/known/" + bug.name + ".lf"), "cpp", flags);
    ASSERT_EQ(printed.status, 0) << printed.err;
    names.push_back(bug.name);
    sources.push_back(printed.out);
  }
  if (names.empty()) GTEST_SKIP() << "no known bug is listed for oneDNN " << linked << " on this CPU";
  const std::vector<Finished> results = run_all(sources);
  for (std::size_t i = 0; i < names.size(); ++i)
    EXPECT_NE(results[i].status, 0) << names[i] << '\n' << results[i].out;
}

TEST_F(Repro, OfAStrayAccessFitsAScreenAndItsReportHasWhatTheCatalogueKnows) {
  if (!test::is_listed_here("reorder-scales-mask-gap") ||
      !test::is_listed_here("conv-int8-1x1-strided-reads-past"))
    GTEST_SKIP() << "their bugs are not listed here";
  const Finished printed =
      repro_of(test::source_path("corpus/known/conv-int8-1x1-strided-reads-past.lf"), "cpp");
  EXPECT_TRUE(has(printed.out, "past the end of the ")) << printed.out;
  EXPECT_LE(std::ranges::count(printed.out, '\n'), 80) << printed.out;
  const Finished report = repro_of(test::source_path("corpus/known/reorder-scales-mask-gap.lf"), "issue");
  for (const char* part : {"## At a realistic size", "## The likely cause", "A remedy: "})
    EXPECT_TRUE(has(report.out, part)) << report.out;
}

TEST_F(Repro, OfEachSortOfFailureFitsAScreen) {
  int tried = 0;
  for (const char* name : {"rnn-ignores-offset", "matmul-unit-column-stride",
                           "binary-sse41-illegal-instruction", "reorder-4-bit-permuted",
                           "div-int8-dirty-padding", "pool-gradient-gaps", "attention-permuted-operands",
                           "shuffle-empty-divides-by-zero", "deconv-strided-zero-point-overrun"}) {
    if (!test::is_listed_here(name)) continue;
    const Finished printed = repro_of(test::source_path(fmt::format("corpus/known/{}.lf", name)), "cpp");
    EXPECT_EQ(printed.status, 0) << printed.err;
    EXPECT_LE(std::ranges::count(printed.out, '\n'), 80) << printed.out;
    ++tried;
  }
  if (tried == 0) GTEST_SKIP() << "their bugs are not listed here";
}

TEST_F(Repro, AsAnIssuePinsOnlyWhatTheBugNeeds) {
  if (!test::is_listed_here("matmul-ignores-offset") ||
      !test::is_listed_here("binary-sse41-illegal-instruction") || !cpu_has_flag("avx2"))
    GTEST_SKIP() << "their bugs are not listed here";
  const auto issue = [](const std::string& name) {
    return repro_of(test::source_path("corpus/known/" + name + ".lf"), "issue").out;
  };
  const std::string anywhere = issue("matmul-ignores-offset"), start = "```cpp\n";
  ASSERT_TRUE(test::contains(anywhere, "with AVX2 or later and any number of threads"));
  EXPECT_FALSE(has(anywhere, "setenv")) << anywhere;
  const std::size_t at = anywhere.find(start) + start.size();
  EXPECT_EQ(run_process({compile(anywhere.substr(at, anywhere.find("```", at) - at))}).status, 1);
  EXPECT_TRUE(
      test::contains(issue("binary-sse41-illegal-instruction"), "setenv(\"ONEDNN_MAX_CPU_ISA\", \"SSE41\""));
}

TEST_F(Repro, AsAnIssuePinsTheThreadsOfABugThatOneThreadLacks) {
  if (!test::is_listed_here("conv-int8-groups-threads")) GTEST_SKIP() << "its bug is not listed here";
  EXPECT_TRUE(
      test::contains(repro_of(test::source_path("corpus/known/conv-int8-groups-threads.lf"), "issue").out,
                     "setenv(\"OMP_NUM_THREADS\""));
}

TEST_F(Repro, OfAWrongValueFitsAScreenAndPassesOnceTheValueIsRight) {
  if (!test::is_listed_here("matmul-ignores-offset")) GTEST_SKIP() << "its bug is not listed here";
  const std::string file = test::source_path("corpus/known/matmul-ignores-offset.lf");
  const Finished printed = repro_of(file, "cpp");
  EXPECT_LE(std::ranges::count(printed.out, '\n'), 64) << printed.out;
  // The same problem through a moved pointer, which oneDNN gets right.
  std::string mended = printed.out;
  for (const auto& [wrong, right] :
       {std::pair{"t_parent.md.submemory_desc({2, 4}, {2, 0}).submemory_desc({2, 2}, {0, 2})",
                  "memory::desc({2, 2}, dt::f32, memory::dims{4, 1})"},
        {"eng, t_parent.data)", "eng, t_parent.data + 10)"}}) {
    ASSERT_TRUE(has(mended, wrong)) << mended;
    mended.replace(mended.find(wrong), std::string_view(wrong).size(), right);
  }
  const std::vector<Finished> results = run_all({printed.out, mended, repro_of(file, "cpp-full").out});
  EXPECT_EQ(std::tuple(results[0].status, results[1].status, results[2].status), std::tuple(1, 0, 1));
  EXPECT_TRUE(has(results[0].out, "parent at offset 10: expected 19, actual ")) << results[0].out;
  EXPECT_TRUE(has(results[2].out, "parent[2,2]: expected 19, actual ")) << results[2].out;
}

TEST_F(Repro, OfAWrongValueGivesFourBitInputsAsBytesThatASoundKernelReadsRight) {
  if (!test::is_listed_here("matmul-s8-weights-u4-zero-points")) GTEST_SKIP() << "its bug is not listed here";
  const Finished printed = repro(
      "a = array shape=1x1; w = array shape=1x16 dtype=s8; z = array shape=16 dtype=u4;"
      "y = matmul a w weights_zero_points=z:2",
      "cpp", {"--isa", "avx2"});
  ASSERT_TRUE(test::contains(printed.out, "in brg_matmul"));
  EXPECT_LE(std::ranges::count(printed.out, '\n'), 75) << printed.out;
  std::string lower = printed.out;
  lower.replace(lower.find("\"AVX2\""), 6, "\"AVX\"");
  const std::vector<Finished> results = run_all({printed.out, lower});
  EXPECT_EQ(results[0].status, 1) << results[0].out;
  EXPECT_EQ(results[1].out, "PASSED\n");
}

TEST_F(Repro, AsAnIssueHasAllThatTheTemplateAsksForAndNothingOfTheUsers) {
  if (!test::is_listed_here("binary-int8-output-layout")) GTEST_SKIP() << "its bug is not listed here";
  const Finished printed =
      repro("# our secret model;a = array shape=3x5 dtype=s8; b = array shape=3x5; c = add a b layout=ba",
            "issue", {"--isa", "sse41"});
  std::size_t at = 0;
  for (const std::string& part :
       Words{"# Summary\nint8 binary ignores", "# Version\n", "oneDNN v" + release() + " (commit ",
             "# Environment\n* CPU: ", "# Steps to reproduce\n", "```cpp\n", "benchdnn --binary",
             "# Observed behavior\n", "expected", ",binary,jit:uni,", "# Expected behavior\n",
             "dev_guide_binary.html"})
    ASSERT_NE(at = printed.out.find(part, at), std::string::npos) << part << '\n'
                                                                  << printed.out << printed.err;
  for (const std::string& own : Words{"secret", "3x5", scratch_.path(), "security"})
    EXPECT_FALSE(has(printed.out, own)) << own;
  EXPECT_EQ(repro("x = array shape=2; y = relu x", "issue").status, 2);
}

TEST_F(Repro, AsAnIssueOfAMemoryErrorStartsWithAWarning) {
  if (!test::is_listed_here("deconv-output-gaps")) GTEST_SKIP() << "its bug is not listed here";
  const Finished crash = repro_of(test::source_path("corpus/known/deconv-output-gaps.lf"), "issue");
  EXPECT_TRUE(crash.out.starts_with("> **Read this")) << crash.out << crash.err;
}

TEST_F(Repro, StandsAloneAndKeepsTheUsersTextAsText) {
  const Finished printed = repro(
      "# */ \"quoted\" \r#error one\n# ends in a backslash \\\n# and its trigraph ?\?/\n"
      "int = array shape=2 values=1,2; pd = array shape=2 values=3,4; add int pd out=int req=inplace",
      "cpp", {"--isa", "sse41", "--threads", "3"});
  ASSERT_EQ(printed.status, 0) << printed.err;
  EXPECT_TRUE(has(printed.out, "// */ \"quoted\""));
  const Finished ran = run_process({"env", "ONEDNN_VERBOSE=1", compile(printed.out)});
  EXPECT_EQ(ran.status, 0);
  for (const char* part : {"int[1]: expected 6, actual 6\n", "nthr:3", "SSE4.1"})
    EXPECT_TRUE(has(ran.out, part)) << ran.out;
}

TEST_F(Repro, TriesAFindingOfTheCoreOnBarePrimitives) {
  const std::string out = scratch_ / "out";
  ASSERT_EQ(run_process({test::layoutfuzz_program(), "replay",
                         test::source_path("corpus/integration/copy-into-view.lf"), "--inject",
                         "copy-into-view", "--threads", "2", "--out", out})
                .status,
            1);
  const Blame blame = test::findings_in(out).at(0).blame.value();
  EXPECT_EQ(blame.program, "") << "the fault is the core's own";
  EXPECT_GT(blame.passed, 0);
  const Finished printed = repro_of(inputs_under(out + "/findings")[0], "cpp");
  EXPECT_EQ(printed.status, 0) << printed.err;
  EXPECT_TRUE(has(printed.err, "passes on bare oneDNN"));
  EXPECT_TRUE(has(printed.out, "\"OMP_NUM_THREADS\", \"2\""));
}

TEST_F(Repro, ABugOfOnednnThatOnlyTheCoreReachesIsBlamedOnItAndHasAReproducerThatFails) {
  if (!test::is_listed_here("eltwise-rank-6")) GTEST_SKIP() << "its bug is not listed here";
  const std::string unguarded = test::built_program("layoutfuzz-unguarded"), file = scratch_ / "through.lf",
                    out = scratch_ / "out";
  const auto on_bare = [&](const std::string& program) {
    return run_process({unguarded, "replay", program, "--subject", "onednn", "--known", "none", "--out",
                        scratch_ / "bare"})
        .status;
  };
  // Bare primitives take no expanded view.
  write_file(file,
             "a = array shape=2x1x1x1\nv = expand a shape=2x1x2x1x1x1\nb = array shape=scalar\nc = relu v "
             "post=add:b\n");
  ASSERT_EQ(on_bare(file), 4);

  const Finished replayed = run_process({unguarded, "replay", file, "--out", out});
  ASSERT_EQ(replayed.status, 1) << replayed.err;
  EXPECT_TRUE(test::contains(replayed.out, "The bug is oneDNN's"));
  EXPECT_FALSE(has(replayed.out, "passes on the subject onednn"));
  EXPECT_EQ(test::findings_in(out).at(0).blame.value().kind, "value");
  EXPECT_EQ(on_bare(inputs_under(out + "/findings")[0].replace_filename("onednn.lf")), 1);

  const Finished printed = run_process({unguarded, "repro", file, "--as", "cpp"});
  ASSERT_EQ(printed.status, 0) << printed.err;
  EXPECT_TRUE(test::contains(printed.err, "the primitive at fault"));
  EXPECT_TRUE(test::contains(run_process({compile(printed.out)}).out, "FAILED"));
}

TEST_F(Repro, SaysWhyThereIsNone) {
  for (const auto& [printed, cause] :
       {std::pair{repro("x = array shape=2"), "program.lf: no step runs a primitive"},
        {repro("x = array shape=2; y = flip x"), "line 2 is skipped: not offered: flip"},
        {repro("x = array shape=2; read x", "cpp", {"--subject", "core"}), "--subject"}}) {
    EXPECT_EQ(printed.status, 2);
    EXPECT_EQ(printed.out, "");
    EXPECT_TRUE(has(printed.err, cause)) << printed.err;
  }
}

}  // namespace
}  // namespace layoutfuzz::cli
