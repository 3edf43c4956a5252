// Each subject of a framework, in the interpreter that `scripts/test --torch`, `--jax` or `--tensorflow`
// names. A subject has few tests, since its framework takes seconds to load.
#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/random.hpp>

#include "fuzz/search/series.hpp"
#include "harness/language/graph_edit.hpp"
#include "harness/python/subjects.hpp"
#include "harness/testing/setups.hpp"
#include "triage/reproduce.hpp"

namespace layoutfuzz::test {
namespace {

// Runs each script in a fork, and prints the names of those that pass.
constexpr const char* script_runner = R"(
import importlib, os, resource, runpy, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
if sys.argv[1] == "torch":
    importlib.import_module("torch._inductor.compile_fx")
for file in sys.argv[2:]:
    if os.fork() == 0:
        os.dup2(2, 1)
        runpy.run_path(file)
        sys.exit()
    if os.wait()[1] == 0:
        print(os.path.basename(file), flush=True)
)";

// As PyTorch does itself when oneDNN refuses a product.
constexpr const char* program_that_turns_onednn_off = R"(
import sys, torch
sys.path.insert(0, sys.argv[1])
from layoutfuzz.subjects.torch_strided import Strided
torch.backends.mkldnn.enabled = False
Strided().finish()
print(torch.backends.mkldnn.enabled)
)";

// Prints how often the shortcut was taken, and how often Inductor would have been told something else.
constexpr const char* program_that_compares_strides = R"(
import itertools, sys, sympy
sys.path.insert(0, sys.argv[1])
from layoutfuzz.pytorch.shortcuts import _has_uneven_steps
from torch._inductor.sizevars import stride_at_vec_range
from torch.utils._sympy.functions import FloorDiv, ModularIndexing
x, y, s = sympy.symbols("x0 x1 s0", integer=True, positive=True)
parts = [x, s * x, y, *(FloorDiv(x, n) for n in (2, 8, s)), *(ModularIndexing(x, 1, n) for n in (3, 16, s))]
taken = [a + s * b for a, b in itertools.product(parts, parts) if _has_uneven_steps(a + s * b, x, 8)]
print(len(taken) > 20, sum(not stride_at_vec_range(index, x, 8).has(x) for index in taken))
)";

class Framework : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string variable = "LAYOUTFUZZ_TEST_" + upper_case(framework_);
    const char* interpreter = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe)
    if (interpreter == nullptr) GTEST_SKIP() << "`scripts/test --" << framework_ << "` runs it";
    setup_ = {.executable = layoutfuzz_program(), .target = {.python = interpreter}};
    python::choose(setup_, GetParam());
    setup_.timeout *= setup_.subject->offer.cost;
  }

  std::vector<KnownBug> own_bugs() const {
    std::vector<KnownBug> bugs = load_known("builtin");
    std::erase_if(
        bugs, [&](const KnownBug& bug) { return bug.subject != GetParam() || !can_show_here(bug, setup_); });
    return bugs;
  }

  bool compiles() const { return !setup_.subject->offer.lesser_compilations.empty(); }

  // Each fails, is recognized, which takes a control that passes, and has a short script that fails.
  void check_known_bugs(KnownBugs& known, const std::vector<KnownBug>& bugs) {
    const Scratch scratch;
    std::vector<std::string> command{setup_.target.python, "-c", script_runner, framework_};
    Workers workers(setup_);
    for (const KnownBug& bug : bugs) {
      Worker& worker = workers.under(bug.isa, bug.threads);
      const layoutfuzz::Setup own = worker.setup();
      const auto [outcome, guard] = worker.run_both_ends(bug.program, State::fresh);
      EXPECT_TRUE(outcome.failure) << bug.name;
      if (!outcome.failure) continue;
      const KnownBug* found =
          known.explain({{bug.program, *outcome.failure}, guard, bug.isa, bug.threads}, workers);
      EXPECT_EQ(found != nullptr ? found->cause : "none", bug.cause) << bug.name;
      const std::string script = reproducer({.program = bug.program, .setup = own, .guard = guard}, "python");
      EXPECT_LE(lines_of(script).size(), 25) << script;
      // Without guard pages, a stray read may go unseen.
      if (outcome.failure->kind != FindingKind::out_of_bounds)
        write_file(command.emplace_back(scratch / (bug.name + ".py")), script);
    }
    EXPECT_GT(command.size(), 4);
    const Finished scripts = run_process(command);
    EXPECT_EQ(scripts.status, 0) << scripts.err;
    EXPECT_EQ(scripts.out, "") << "those scripts pass";
    for (const char* mistake : {"NameError", "SyntaxError"})
      EXPECT_EQ(scripts.err.find(mistake), std::string::npos) << scripts.err;
  }

  // A compiler has more bugs than the list. But what fails without it too is known, or a false alarm.
  void check_generated_programs(KnownBugs& known) {
    const Offer& offer = setup_.subject->offer;
    FindingStore store({});
    Session session(setup_, store, known, {.reduce_seconds = 0});
    Series series({offer, 1});
    for (std::uint64_t index = 0; index < (compiles() ? 12 : 300); ++index) series.indices.push_back(index);
    Workers workers(setup_);
    while (const std::optional<Failed> failed = session.run(series)) {
      const Program eager = inlined(failed->program);
      const Outcome outcome = workers.under("", 1).run(eager, failed->guard, State::fresh);
      if (!outcome.failure) continue;
      EXPECT_NE(known.recognize({{eager, *outcome.failure}, failed->guard}, workers), nullptr)
          << outcome.failure->message << "\n"
          << print(eager);
    }
    const Tally tally = store.summary().tally;
    EXPECT_GT(tally.compared, 1000);
    EXPECT_LT(tally.skipped, tally.steps / 4);
  }

  std::string framework_ = GetParam().substr(0, GetParam().find('-'));
  layoutfuzz::Setup setup_;
};

// Programs that once raised a false alarm on the subject that they name.
void check_trusted_programs(const layoutfuzz::Setup& setup) {
  Worker worker(setup);
  for (const fs::path& file : inputs_under(source_path("corpus/trust"))) {
    if (read_file(file, max_program_bytes).find("# subject: " + setup.subject->name + "\n") ==
        std::string::npos)
      continue;
    EXPECT_EQ(verdict(worker, load_program(file)), "passes") << file;
  }
}

// A bug of one step explains the graph that has this step, but nothing else that is wrong with the graph.
void check_bug_inside_graph(const layoutfuzz::Setup& setup) {
  std::vector<KnownBug> eager = load_known("builtin");
  std::erase_if(eager, [](const KnownBug& bug) { return bug.subject != "torch-strided"; });
  KnownBugs known(std::move(eager), setup);
  Workers workers(setup);
  const auto name_for = [&](const std::string& layout, const std::string& more,
                            const std::string& stage) -> std::string {
    const Program program = parse(
        "a = array shape=1x2x1x1x2\nb = array shape=4\ngraph f x y\n"
        "p = pool x mode=avg_padded kernel=1x1x1 layout=" +
        layout + "\nq = abs p\n" + more + "\nreturn q\nc = call f a b compile=" + stage);
    const std::optional<Failure> failure =
        workers.under("", 1).run(program, Guard::end, State::fresh).failure;
    if (!failure) return "passes";
    const KnownBug* bug = known.recognize({{program, *failure}}, workers);
    return bug != nullptr ? bug->name : "new";
  };
  const std::string compilers_bug = "v = unfold y size=1 step=2\nfill v value=7 out=v";
  EXPECT_EQ(name_for("abcde", "", "none"), "passes");
  EXPECT_EQ(name_for("acdeb", "", "none"), "torch-avg-pool3d-output-layout");
  EXPECT_EQ(name_for("acdeb", compilers_bug, "trace"), "new");
  EXPECT_EQ(name_for("abcde", compilers_bug, "trace"), "new");
}

TEST_P(Framework, HasAllItsKnownBugs) {
  KnownBugs known(load_known("builtin"), setup_);
  check_known_bugs(known, own_bugs());
}

TEST_P(Framework, HasKnownBugsAndRaisesNoFalseAlarm) {
  KnownBugs known(load_known("builtin"), setup_);
  std::vector<KnownBug> bugs = own_bugs();
  // A compiler's bug takes seconds, and one of another instruction set several more.
  if (compiles()) {
    std::erase_if(bugs, [](const KnownBug& bug) { return !bug.isa.empty() || bug.threads > 1; });
    Random(1).shuffle(bugs);
    bugs.resize(std::min<std::size_t>(bugs.size(), 2));
  }
  check_known_bugs(known, bugs);
  check_generated_programs(known);
  check_trusted_programs(setup_);
  const auto output_of = [&](const char* program) {
    return run_process({setup_.target.python, "-B", "-c", program, source_path("python")}).out;
  };
  if (GetParam() == "torch-aot") {
    check_bug_inside_graph(setup_);
    EXPECT_EQ(output_of(program_that_compares_strides), "True 0\n");
  }
  if (GetParam() != "torch-strided") return;
  Worker worker(setup_);
  std::vector<fs::path> files = inputs_under(source_path("corpus/graphs"));
  files.push_back(source_path("corpus/trust/attention-divides-last.lf"));
  for (const fs::path& file : files) EXPECT_EQ(verdict(worker, load_program(file)), "passes") << file;
  EXPECT_EQ(output_of(program_that_turns_onednn_off), "True\n");
}

INSTANTIATE_TEST_SUITE_P(Python, Framework,
                         testing::Values("torch-strided", "torch-mkldnn", "torch-aot", "torch-compile",
                                         "torch-frozen", "jax", "tensorflow"),
                         test_name);

}  // namespace
}  // namespace layoutfuzz::test
