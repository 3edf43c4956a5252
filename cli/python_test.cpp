// The calls that the PyTorch subjects make, as far as they can be checked without libtorch.
#include "harness/subjects/torch/calls/python.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "fuzz/generate/generate.hpp"
#include "harness/subjects/torch/calls/lowering.hpp"
#include "triage/known/known.hpp"

namespace layoutfuzz {
namespace {

// From the first step on, without the last line. Steps are parted by semicolons.
std::string body(std::string text, const std::string& subject = "torch-strided") {
  std::replace(text.begin(), text.end(), ';', '\n');
  const std::string script = pytorch::as_python({subject, "", parse(text)});
  const std::size_t first = script.find('\n', script.find("set_num_threads")) + 1;
  return script.substr(first, script.find("raise SystemExit") - first);
}

TEST(Python, MakesTheCallsAndChecksTheResultAndItsParent) {
  EXPECT_EQ(
      body("x = array shape=2 values=-1,2; p = array shape=4 values=7; y = slice p begin=0 end=4 step=2;"
           "abs x out=y"),
      "x = torch.tensor([-1, 2], dtype=torch.float32)\n"
      "p = torch.tensor([7, 7, 7, 7], dtype=torch.float32)\n"
      "y = aten.slice.Tensor(p, 0, 0, 4, 2)\n"
      "aten.abs.out(x, out=y)\n"
      "check(\"y\", y, [1, 2])\n"
      "check(\"x\", x, [-1, 2])\n"
      "check(\"p\", p, [1, 7, 2, 7])\n");
}

TEST(Python, LeavesAStaleAliasOfAnOpaqueTensorAlone) {
  EXPECT_EQ(body("x = array shape=1x2 values=-1,2; v = reshape x shape=2; relu v out=v req=inplace",
                 "torch-mkldnn"),
            "x = aten.to_mkldnn(torch.tensor([-1, 2], dtype=torch.float32).reshape([1, 2]))\n"
            "v = aten.reshape(x, [2])\n"
            "aten.relu_(v)\n"
            "check(\"v\", v, [0, 2])\n");
}

TEST(Python, GivesAToleranceOnlyToInexactResultsAndShortensRepeats) {
  const std::string text = body("x = array shape=41 values=1,4; y = sqrt x; z = exp x");
  EXPECT_NE(text.find("check(\"x\", x, [1, 4] * 20 + [1])\n"), std::string::npos) << text;
  EXPECT_EQ(text.find("* 20 + [2.7182817459106445])"), std::string::npos) << text;
  EXPECT_NE(text.find("2.7182817459106445],"), std::string::npos) << text;
}

TEST(Python, KeepsNamesAndCommentsFromBecomingCode) {
  EXPECT_EQ(body("in = array shape=1 values=1; in_ = relu in; drop in; drop in_").substr(0, 70),
            std::string("in_ = torch.tensor([1], dtype=torch.float32)\nin__ = aten.relu(in_)\ncheck")
                .substr(0, 70));
  const std::string script =
      pytorch::as_python({"torch-strided", "a\rexit()\nb", parse("x = array shape=1")});
  EXPECT_NE(script.find("\n# a exit()\n# b\n"), std::string::npos) << script;
}

TEST(Python, SetsTheIsaBeforePyTorchLoads) {
  const std::string script = pytorch::as_python({.subject = "torch-mkldnn",
                                                 .program = parse("x = array shape=1"),
                                                 .platform = {.isa = "avx2"},
                                                 .threads = 3});
  EXPECT_NE(script.find("[\"ONEDNN_MAX_CPU_ISA\"] = \"AVX2\"\nimport torch\n"), std::string::npos) << script;
  EXPECT_NE(script.find("set_num_threads(3)"), std::string::npos) << script;
}

TEST(Python, RefusesOtherSubjectsAndStepsOutsideTheOffer) {
  EXPECT_THROW(body("x = array shape=1", "core"), std::runtime_error);
  EXPECT_THROW(body("x = array shape=1x2; y = lrn x"), std::runtime_error);
  EXPECT_THROW(body("x = array shape=2; y = relu x alpha=2", "torch-mkldnn"), std::runtime_error);
}

TEST(Python, HasAScriptForEachKnownBugOfPyTorch) {
  int scripts = 0;
  for (const KnownBug& bug : load_known("builtin")) {
    if (bug.subject == "onednn") continue;
    EXPECT_NO_THROW(pytorch::as_python({bug.subject, bug.title, bug.program})) << bug.name;
    ++scripts;
  }
  EXPECT_GT(scripts, 0);
}

TEST(Python, HasACallForEachOfferedOperator) {
  for (const pytorch::TensorKind& kind : pytorch::tensor_kinds()) {
    for (const std::string& name : kind.offer.operators) {
      Offer offer = kind.offer;
      offer.operators = {name};
      const Program program = generate(offer, 1, 0);
      EXPECT_NE(print(program).find(name + " "), std::string::npos) << name;
      EXPECT_NO_THROW(pytorch::as_python({kind.name, "", program})) << print(program);
    }
  }
}

}  // namespace
}  // namespace layoutfuzz
