#include "harness/subjects/onednn/subject.hpp"

#include <gmock/gmock.h>

#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "harness/oracle/forecast.hpp"
#include "harness/subjects/hooks.hpp"
#include "harness/subjects/onednn/repro/print.hpp"

namespace layoutfuzz::subjects {
namespace {

using testing::HasSubstr;
using testing::Not;

// Says that it takes every problem, and fails each as a crash would.
class Crashing : public executor::Executor {
 public:
  const executor::Library& library() override { return real_->library(); }
  std::optional<executor::Place> place(const executor::Desc& desc) override { return real_->place(desc); }
  executor::Prepared prepare(const executor::Problem& problem,
                             const std::optional<executor::Desc>&) override {
    return {"", "any", {problem.output()}};
  }
  void run(std::span<const std::span<std::byte>>, std::span<const executor::Handle>) override {
    throw SubjectFailure(FindingKind::crash, "it died");
  }
  void forget() override {}

 private:
  std::unique_ptr<executor::Executor> real_ = executor::local();
};

const std::string into_s8 = "a = array shape=2x3\nb = array shape=3x2\nc = matmul a b layout=ab dtype=";

TEST(BareSubject, ForecastsTheKernelsThatARunThenHas) {
  const std::unique_ptr<Subject> subject = make_bare(executor::local(std::make_shared<Hooks>(false)));
  const Program program = parse(
      "p = array shape=3x16x4x4 layout=acdb\nx = slice p begin=1 end=3 via=pointer\nw = array "
      "shape=16x16x3x3\n"
      "y = conv x w weights=any\nz = relu y\nrelayout z layout=aBcd8b\nu = pool z kernel=1\n"
      "r = reuse z shape=8x16\ns = array shape=8x16\ncopy s out=r\nt = softmax r");
  const std::vector<Forecast> steps =
      dynamic_cast<Forecasts&>(*subject).forecast(program, Patterns::compiled);
  const Outcome outcome = run(program, *subject);
  ASSERT_EQ(steps.size(), 5);
  ASSERT_EQ(outcome.records.size(), 5);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    EXPECT_EQ(steps[i].step, outcome.records[i].step);
    EXPECT_EQ(steps[i].kernel, outcome.records[i].kernel) << i;
    EXPECT_TRUE(steps[i].is_judged) << i;
  }
  EXPECT_FALSE(
      dynamic_cast<Forecasts&>(*subject).forecast(parse(into_s8 + "s8"), Patterns::compiled)[0].is_judged);
}

TEST(BareSubject, DescribesWindowsWithGapsByStrides) {
  const std::unique_ptr<Subject> subject = make_bare(executor::local(std::make_shared<Hooks>(false)));
  const Outcome outcome =
      run(parse("p = array shape=3x12 layout=ba\nx = slice p begin=1 end=3\n"
                "u = unfold x axis=1 size=2 step=3\nq = array shape=2x40\nrow = at q index=1\n"
                "s = as_strided row shape=2x4x2 strides=1x8x3 offset=5\ncopy u out=s\n"
                "b = array shape=1x8x4 layout=aBc8b\nw = unfold b axis=2 size=2 step=2\ny = copy w"),
          *subject);
  EXPECT_FALSE(outcome.failure);
  ASSERT_EQ(outcome.records.size(), 2);
  EXPECT_EQ(outcome.records[0].skipped, "");
  EXPECT_EQ(outcome.records[1].skipped, "strides cannot describe a view of a blocked layout");
}

TEST(BareSubject, ComparesANormWithANarrowScaleAndAReorderOfRunTimeDims) {
  const Release release{executor::local()->library().release};
  const Outcome outcome = run(parse("x = array shape=3x8\ns = array shape=8 dtype=bf16\n"
                                    "y = layer_norm x s s\nz = copy x layout=ba runtime=all"),
                              *make_bare(executor::local()));
  EXPECT_FALSE(outcome.failure);
  ASSERT_EQ(outcome.records.size(), 2);
  EXPECT_EQ(outcome.records[0].skipped.empty(), release >= "3.4") << outcome.records[0].skipped;
  EXPECT_EQ(outcome.records[1].skipped, "");
}

TEST(BareSubject, AProblemOutsideTheDocsIsNotCompared) {
  const Outcome outcome = run(parse(into_s8 + "s8"), *make_bare(executor::local()));
  EXPECT_FALSE(outcome.failure);
  EXPECT_THAT(outcome.records.at(0).skipped, HasSubstr("docs list no such types"));
}

TEST(BareSubject, ACrashOutsideTheDocsIsAFailureThatIsMarkedSo) {
  for (const std::string type : {"s8", "f32"}) {
    const Failure failure =
        run(parse(into_s8 + type), *make_bare(std::make_unique<Crashing>())).failure.value();
    EXPECT_EQ(failure.kind, FindingKind::crash);
    EXPECT_EQ(failure.undocumented.empty(), type == "f32") << failure.undocumented;
  }
}

TEST(BareSubject, AttentionOverEmptyKeysIsSkipped) {
  const Outcome outcome =
      run(parse("q = array shape=1x1x2x0\nv = array shape=1x1x2x2\ny = attention q q v scale=1"),
          *make_bare(executor::local()));
  EXPECT_FALSE(outcome.failure);
  EXPECT_NE(outcome.records.at(0).skipped, "");
}

std::string benchdnn_line(const std::string& text, const std::string& release) {
  const Program program = parse(text);
  return repro::as_benchdnn(last_context(executor::local(), program, Guard::end),
                            {.program = program, .platform = {release, "avx2"}});
}

TEST(BareSubject, BenchdnnLinesHaveOnlyTheFlagsOfTheirRelease) {
  const std::string conv = "x = array shape=1x2x3\nw = array shape=2x2x1\nb = array shape=2\ny = conv x w b";
  EXPECT_THAT(benchdnn_line(conv, "3.8.0"), HasSubstr("--bia-dt=f32"));
  EXPECT_THAT(benchdnn_line(conv, "3.7.3"),
              testing::AllOf(HasSubstr("--dir=FWD_B"), Not(HasSubstr("--bia"))));
  const std::string add =
      "p = array shape=2x4\nx = slice p axis=1 begin=0 end=3 via=pointer\ny = add x x layout=ab";
  EXPECT_THAT(benchdnn_line(add, "3.11.0"), HasSubstr("--strides=4x1:4x1:"));
  EXPECT_THROW(benchdnn_line(add, "3.10.2"), std::runtime_error);
}

TEST(BareStorage, GoesWithItsLastHandle) {
  const Program program = parse("a = array shape=2\nv = slice a begin=0 end=1\ndrop a\ndrop v\n");
  const std::unique_ptr<Subject> subject = make_bare(executor::local());
  Checker checker;
  const ArrayInfo array = *checker.add(program.steps[0]).output;
  subject->make(array, "", std::vector{1.0, 2.0});
  for (const Step& step : std::span(program.steps).subspan(1)) {
    EXPECT_NE(bytes_of(*subject->inspect(array)).data(), nullptr);
    subject->apply(checker.add(step));
  }
  EXPECT_EQ(bytes_of(*subject->inspect(array)).data(), nullptr);
}

}  // namespace
}  // namespace layoutfuzz::subjects
