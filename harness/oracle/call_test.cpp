// The oracle after the call of a graph.
#include <chrono>
#include <cstring>

#include <layoutfuzz/harness/probe.hpp>

#include "harness/oracle/test_support.hpp"

namespace layoutfuzz::sabotage {
namespace {

class Calls : public Oracle {
 protected:
  Calls() {
    subject.offer = Offer::everything();
    subject.offer.extensions.push_back(Extension::graphs);
  }
};

const std::string shifting =
    "a = array shape=6;other = array shape=2;part = slice a begin=0 end=4;"
    "graph f p;t = linear p alpha=2;v = slice p begin=0 end=2;h = slice t begin=2 end=4;copy h out=v;return "
    "t v;"
    "y, view = call f part";

TEST_F(Calls, ResultsArgumentsAndBystandersAreChecked) {
  for (const bool opaque : {false, true}) {
    const auto spoiled = [&](const char* name, int element) {
      return verdict(with_mistake(shifting, [&] {
        subject.opaque = false;
        subject.floats(name)[element] += 1;
        subject.opaque = opaque;
      }));
    };
    EXPECT_EQ(spoiled("y", 3), "value at step 3 in y");
    EXPECT_EQ(spoiled("a", 0), "value at step 3 in view");
    EXPECT_EQ(spoiled("a", 3), "argument at step 3 in part");
    EXPECT_EQ(spoiled("a", 5), "bystander at step 3 in a");
    EXPECT_EQ(spoiled("other", 0), "bystander at step 3 in other");
  }
}

TEST_F(Calls, OnlyACallThatIsCompiledGetsMoreTime) {
  using namespace std::chrono;
  // The deadline was set between the start of the run and the step, however busy the machine is.
  const auto has_time = [&](const std::string& text, seconds allowed) {
    const nanoseconds start = steady_clock::now().time_since_epoch();
    bool has = false;
    subject.after = [&](const Call&) {
      const nanoseconds set_at = nanoseconds(probe().progress->deadline) - allowed;
      has = set_at >= start && set_at <= steady_clock::now().time_since_epoch() + 1s;
    };
    return verdict(subject.run(text)) == "passes" && has;
  };
  EXPECT_TRUE(has_time(shifting, 10s));
  subject.offer.lesser_compilations = {"none"};
  EXPECT_TRUE(has_time(shifting, 50s));
  EXPECT_TRUE(has_time("a = array shape=2;b = abs a", 10s));
}

TEST_F(Calls, AResultMustAliasJustWhatItShould) {
  class Misaliasing : public Saboteur {
   public:
    std::map<std::string, std::uintptr_t> storages;
    std::optional<std::uintptr_t> storage_of(const ArrayInfo& array) override {
      return storages.at(array.name);
    }
  } liar;
  liar.offer = subject.offer;
  const auto with = [&](std::uintptr_t of_copy, std::uintptr_t of_view) {
    liar.storages = {{"a", 1}, {"y", of_copy}, {"v", of_view}};
    return verdict(
        liar.run("a = array shape=2;graph f p;t = linear p;u = at p index=0;return t u;y, v = call f a"));
  };
  EXPECT_EQ(with(2, 1), "passes");
  EXPECT_EQ(with(1, 1), "aliasing at step 1 in y");
  EXPECT_EQ(with(2, 3), "aliasing at step 1 in v");
}

// 257 lies between two bf16.
TEST_F(Calls, AnIntermediateMayBeRoundedEitherWayOrKeptWider) {
  const std::string text =
      "a = array shape=1x1 values=257;w = array shape=1x1 values=3;"
      "graph f p q;t = copy p dtype=bf16;u = matmul t q dtype=f32;return u;y = call f a w";
  const auto giving = [&](float value) {
    return verdict(with_mistake(text, [&] { *subject.floats("y") = value; }));
  };
  for (const float right : {768.0F, 771.0F, 774.0F}) EXPECT_EQ(giving(right), "passes");
  for (const float wrong : {767.0F, 775.0F}) EXPECT_EQ(giving(wrong), "value at step 2 in y");
}

TEST_F(Calls, OnlyWhatACompilerFoldsMayBeRoundedAnew) {
  const auto giving = [&](const std::string& graph, float value) {
    const std::string text =
        "a = array shape=1x2 values=-3000,3003;w = array shape=2x1 values=1;"
        "c = array shape=1x1 values=3;graph f p q r " +
        graph + ";return u;y = call f a w c";
    return verdict(with_mistake(text, [&] { *subject.floats("y") = value; }));
  };
  const std::string wrong = "value at step 3 in y", divided = ";t = matmul p q;u = div t r";
  const float by_reciprocal = std::nextafter(1.0F, 0.0F), by_divided_weights = 1.0001F;
  EXPECT_EQ(giving(divided, by_reciprocal), wrong);
  EXPECT_EQ(giving("constant=q" + divided, by_reciprocal), wrong);
  EXPECT_EQ(giving("constant=r" + divided, by_reciprocal), "passes");
  EXPECT_EQ(giving("constant=r" + divided, by_divided_weights), wrong);
  EXPECT_EQ(giving("constant=q,r" + divided, by_divided_weights), "passes");
  EXPECT_EQ(giving("constant=q,r" + divided, 1.01F), wrong);
  EXPECT_EQ(giving(";u = div p r", std::nextafter(-1000.0F, 0.0F)), "passes");
  EXPECT_EQ(giving("constant=q,r;t = matmul p q;u = add t r", std::nextafter(6.0F, 0.0F)), wrong);
}

TEST_F(Calls, AProductMayBeAccumulatedOntoAFraction) {
  const auto giving = [&](const std::string& addend, float value) {
    const std::string text =
        "a = array shape=1x2 values=3000,-3000;b = array shape=2x1 values=1;c = array shape=1x1 values=" +
        addend + ";graph f p q r;t = matmul p q;u = add t r;return u;y = call f a b c";
    return verdict(with_mistake(text, [&] { *subject.floats("y") = value; }));
  };
  EXPECT_EQ(giving("0.1", 0.1F + 3000 - 3000), "passes");
  EXPECT_EQ(giving("0.1", 0.12F), "value at step 3 in y");
  EXPECT_EQ(giving("1", std::nextafter(1.0F, 0.0F)), "value at step 3 in y");
}

TEST_F(Calls, AdditionsMayBeRegroupedOnlyWhereThatRounds) {
  const auto giving = [&](const std::string& arrays, const std::string& steps, float first, float second) {
    const std::string text = arrays + ";graph f p q;" + steps + ";return u;y = call f a b";
    return verdict(with_mistake(text, [&] {
      subject.floats("y")[0] = first;
      subject.floats("y")[1] = second;
    }));
  };
  const std::string arrays = "a = array shape=2 values=3000;b = array shape=2 values=0.1,1",
                    wrong = "value at step 2 in y";
  const float regrouped = 0.1F + 3000 - 3000;
  for (const char* steps : {"t = sub p p;u = add t q", "t = linear p beta=-3000;v = copy t;u = add q v",
                            "u = sub p p;copy q out=u req=add", "u = copy q;sub p p out=u req=add"}) {
    EXPECT_EQ(giving(arrays, steps, regrouped, 1), "passes") << steps;
    EXPECT_EQ(giving(arrays, steps, 0.11F, 1), wrong) << steps;
    EXPECT_EQ(giving(arrays, steps, 0.1F, std::nextafter(1.0F, 0.0F)), wrong) << steps;
  }
  for (const char* steps : {"t = sub p p;v = relu t;u = add v q", "t = sub p p;abs t out=t;u = add t q"})
    EXPECT_EQ(giving(arrays, steps, regrouped, 1), wrong) << steps;
  const std::string narrow =
                        "a = array shape=2 dtype=bf16 values=256,4;b = array shape=2 dtype=bf16 values=1",
                    steps = "t = sub p p;v = add t q;u = copy v dtype=f32";
  EXPECT_EQ(giving(narrow, steps, 0, 1), "passes");
  EXPECT_EQ(giving(narrow, steps, 1, 1.01F), wrong);
}

TEST_F(Calls, OnlyAnEluInPlaceMayTakeItsGradientFromItsResult) {
  const auto verdict_of = [&](const std::string& body) {
    const std::string text = "a = array shape=1 values=-9;s = array shape=1 values=1;graph f p;" + body +
                             ";y = grad f a of=p seed=s";
    return verdict(with_mistake(text, [&] { *subject.floats("y") = std::expm1(-9.0F) + 1; }));
  };
  EXPECT_EQ(verdict_of("elu p out=p req=inplace;return p"), "passes");
  EXPECT_EQ(verdict_of("t = elu p;return t"), "value at step 2 in y");
}

TEST_F(Calls, WholeNumbersStayExactAndIntegersSaturate) {
  const std::string text =
      "a = array shape=1 values=300;graph f p;t = copy p dtype=s8;u = mul t p dtype=f32;return u;y = call f "
      "a";
  const auto giving = [&](float value) {
    return verdict(with_mistake(text, [&] { *subject.floats("y") = value; }));
  };
  EXPECT_EQ(giving(127 * 300), "passes");
  EXPECT_EQ(giving(std::nextafter(127 * 300.0F, 0.0F)), "value at step 1 in y");
  EXPECT_EQ(giving(300 * 300), "value at step 1 in y");
}

TEST_F(Calls, TiedMaximaMayShareTheGradientButNotExceedIt) {
  const std::string text =
      "a = array shape=1x1x3 values=5,5,1;s = array shape=1x1x1 values=4;"
      "graph f p;t = pool p kernel=3;return t;d = grad f a of=p seed=s";
  const auto giving = [&](std::array<float, 3> values) {
    return verdict(
        with_mistake(text, [&] { std::memcpy(subject.floats("d"), values.data(), sizeof values); }));
  };
  EXPECT_EQ(giving({0, 4, 0}), "passes");
  EXPECT_EQ(giving({2, 2, 0}), "passes");
  EXPECT_EQ(giving({5, 0, 0}), "value at step 2 in d");
  EXPECT_EQ(giving({0, 0, 4}), "value at step 2 in d");
}

TEST_F(Calls, OneThatHasNoRightResultIsUnchecked) {
  const Outcome outcome =
      subject.run("a = array shape=2 values=0;graph f p;t = div p p;u = relu t;return u;y = call f a");
  EXPECT_TRUE(outcome.records.at(0).unchecked);
}

TEST_F(Calls, ASkippedOneLeavesItsArgumentsAndGetsStandIns) {
  subject.before = [](const Call& call) { return call.step.op->is_call() ? Skip("not now") : Skip(); };
  const Outcome outcome = subject.run(shifting + ";z = relu y;read a;read view");
  EXPECT_EQ(verdict(outcome), "passes");
  ASSERT_EQ(outcome.records.size(), 3U);
  EXPECT_EQ(outcome.records[0].skipped, "not now");
  EXPECT_EQ(outcome.records[1].skipped, "");
  EXPECT_EQ(outcome.records[2].skipped, "an operand comes from a skipped step");
}

TEST_F(Calls, ASubjectWithoutGraphsGetsTheStepsOneByOne) {
  subject.offer = Offer::everything();
  std::string seen;
  subject.before = [&](const Call& call) {
    seen += call.step.op->name + " ";
    return Skip();
  };
  const Outcome outcome = subject.run(shifting + ";z = relu y");
  EXPECT_EQ(seen, "slice linear slice slice copy relu ");
  EXPECT_EQ(outcome.steps, 5);
  EXPECT_EQ(outcome.records.size(), 2U);
  EXPECT_EQ(verdict(with_mistake(shifting, [&] { subject.floats("y")[0] += 1; })), "value at step 3 in y");
}

}  // namespace
}  // namespace layoutfuzz::sabotage
