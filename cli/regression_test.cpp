// The known list hides no regression: with a mock of one preloaded, a run on bare oneDNN fails.
#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"
#include "triage/known/known.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz::test {
namespace {

struct Primitive {
  const char* name;
  const char* op;
  int since = 2;  // the major release
};

constexpr std::array primitives{
    Primitive{"batch_normalization", "batch_norm"},
    Primitive{"binary", "add"},
    Primitive{"concat", "concat"},
    Primitive{"convolution", "conv"},
    Primitive{"deconvolution", "deconv"},
    Primitive{"eltwise", "relu"},
    Primitive{"graph", "attention", 3},
    Primitive{"group_normalization", "group_norm", 3},
    Primitive{"inner_product", "dense"},
    Primitive{"layer_normalization", "layer_norm"},
    Primitive{"lrn", "lrn"},
    Primitive{"matmul", "matmul"},
    Primitive{"pooling", "pool"},
    Primitive{"prelu", "prelu"},
    Primitive{"reduction", "reduce"},
    Primitive{"reorder", "copy"},
    Primitive{"resampling", "resample"},
    Primitive{"shuffle", "shuffle"},
    Primitive{"softmax", "softmax"},
    Primitive{"sum", "sum"},
};

class Regression : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (is_sanitized) GTEST_SKIP() << "the sanitizers' runtime must be the first library that is loaded";
  }

  // Runs a command with that fault in one primitive. It must fail, and name no known bug for the operator.
  static void expect_news(const std::string& primitive, const std::string& op,
                          std::vector<std::string> words) {
    const Scratch out;
    words.insert(words.begin(),
                 {"env", "LD_PRELOAD=" + built_program("liblayoutfuzz-regression.so"),
                  "LAYOUTFUZZ_REGRESSION=" + primitive + " " + GetParam(), layoutfuzz_program()});
    words.insert(words.end(), {"--subject", "onednn", "--reduce-time", "0.05", "--out", out.path()});
    const Finished finished = run_process(words);
    EXPECT_EQ(finished.status, 1) << primitive << "\n" << finished.out << finished.err;
    const std::vector<Finding> findings = findings_in(out.path());
    EXPECT_TRUE(std::ranges::any_of(findings,
                                    [&](const Finding& one) {
                                      return !one.is_known() && (one.op == op || primitive == "reorder" ||
                                                                 one.key().family == op);
                                    }))
        << primitive << "\n"
        << finished.out;
  }

  static int major_release() { return Release(Worker::platform_of(core_with()).onednn).numbers[0]; }
};

TEST_P(Regression, OfAnyPrimitiveIsNew) {
  for (const auto& [name, op, since] : primitives) {
    if (since <= major_release())
      expect_news(name, op,
                  {"check", "--ops", op, "--seed", "1", "--programs", "200", "--max-findings", "1"});
  }
}

// These are so like a listed program that only the control tells them apart.
TEST_P(Regression, BesideAKnownBugIsNew) {
  const Scratch scratch;
  const std::vector<std::pair<Primitive, std::string>> cases{
      {{"lrn", "lrn"}, "x = array shape=1x16x2x2\ny = lrn x"},
      {{"pooling", "pool"},
       "# needs: --isa avx2\nx = array shape=4x8x1 dtype=s8 layout=acb\ny = pool x kernel=1"},
      {{"resampling", "resample"}, "x = array shape=1x16x3\ny = resample x shape=1x16x1"},
      {{"graph", "attention", 3},
       "q = array shape=1x2x4x8 range=-2,2\nk = array shape=1x2x6x8 range=-2,2\n"
       "m = array shape=1x2x4x6 dtype=u8 values=1,1,0\ny = attention q k k m mask=select"}};
  for (const auto& [primitive, program] : cases) {
    write_file(scratch / "program.lf", program);
    if (primitive.since <= major_release())
      expect_news(primitive.name, primitive.op, {"replay", scratch / "program.lf"});
  }
}

// The second and the third show only where buffers start at a guard page.
TEST(Mock, AtEitherEndOfABufferIsFoundAndNamed) {
  if (is_sanitized) GTEST_SKIP() << "the sanitizers' runtime must be the first library that is loaded";
  const Scratch scratch;
  write_file(scratch / "program.lf", "x = array shape=6\ny = relu x\n");
  for (const auto& [fault, message] : std::vector<std::pair<std::string, std::string>>{
           {"writes-past-the-end", "at least 1 byte past the end of the dst buffer of 24 bytes"},
           {"reads-before-the-start", "at least 4 bytes before the start of the dst buffer of 24 bytes"},
           {"wrong-at-a-page", "are wrong"}}) {
    const Finished finished = run_process(
        {"env", "LD_PRELOAD=" + built_program("liblayoutfuzz-regression.so"),
         "LAYOUTFUZZ_REGRESSION=eltwise " + fault, layoutfuzz_program(), "replay", scratch / "program.lf",
         "--subject", "onednn", "--reduce-time", "0", "--out", scratch / fault});
    EXPECT_EQ(finished.status, 1) << finished.out << finished.err;
    EXPECT_NE(finished.out.find(message), std::string::npos) << finished.out;
  }
}

INSTANTIATE_TEST_SUITE_P(Mock, Regression,
                         testing::Values("writes-nothing", "one-element-wrong", "writes-past-the-end",
                                         "aborts"),
                         test_name);

}  // namespace
}  // namespace layoutfuzz::test
