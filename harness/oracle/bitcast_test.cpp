// Views as another type are compared bit by bit, and only where the bits are certain.
#include <cmath>
#include <cstring>

#include <layoutfuzz/harness/fill.hpp>

#include "harness/oracle/expect_call.hpp"
#include "harness/oracle/test_support.hpp"

namespace layoutfuzz::sabotage {
namespace {

// The core, on which a test can change the bits of an element of four bytes.
class Bitcasts : public Oracle {
 protected:
  Bitcasts() { subject.offer = Offer::everything(); }

  void set_bits(const std::string& name, Index position, std::uint32_t bits) {
    std::memcpy(subject.bytes(name) + 4 * position, &bits, sizeof bits);
  }
};

TEST_F(Bitcasts, AreCheckedInTheirOwnType) {
  for (const bool opaque : {false, true}) {
    subject.opaque = opaque;
    const std::string text = "x = array shape=2 dtype=s32; v = bitcast x dtype=f32; fill v value=1 out=v";
    EXPECT_EQ(verdict(with_mistake(text, [&] { set_bits("x", 1, 0x3F800001); })), "value at step 2 in v");
    EXPECT_EQ(verdict(with_mistake("x = array shape=2 values=1; v = bitcast x dtype=s32; y = copy v",
                                   [&] { set_bits("y", 0, 1); })),
              "value at step 2 in y");
  }
}

// As f32 these are a NaN, a subnormal number and -0, and each mistake leaves a float that would pass.
TEST_F(Bitcasts, ShowChangesThatTheirStorageWouldHide) {
  const std::string text =
      "x = array shape=3; v = bitcast x dtype=s32; s = array shape=3 dtype=s32 values=-5,7,-2147483648;"
      "copy s out=v; y = flip s";
  for (const bool opaque : {false, true}) {
    subject.opaque = opaque;
    for (const Index position : {0, 1, 2}) {
      subject.after = [&](const Call& call) {
        if (call.step.op->name == "flip") set_bits("x", position, position == 0 ? 0x7FC00000 : 0);
      };
      EXPECT_EQ(verdict(subject.run(text)), "bystander at step 4 in v") << position;
    }
    subject.after = nullptr;
    const Outcome outcome = subject.run(text + "; z = copy v; n = relu x");
    ASSERT_EQ(verdict(outcome), "passes");
    EXPECT_FALSE(outcome.records[2].unchecked);
    EXPECT_TRUE(outcome.records[3].unchecked);
  }
}

TEST_F(Bitcasts, FollowTheSignThatTheSubjectGaveAZero) {
  for (const std::uint32_t zero : {0U, 0x80000000U}) {
    subject.after = [&](const Call& call) {
      if (call.step.op->name == "relu") set_bits("y", 0, zero);
    };
    const Outcome outcome =
        subject.run("x = array shape=1 values=-1; y = relu x; v = bitcast y dtype=s32; z = copy v; read v");
    EXPECT_EQ(verdict(outcome), "passes");
    EXPECT_FALSE(outcome.records.back().unchecked);
    EXPECT_EQ(outcome.left_out, 0);
  }
}

TEST_F(Bitcasts, CountWhatDependsOnTheBitsOfAComputedNaN) {
  const std::string start = "x = array shape=2 values=-1,4; i = array shape=2 dtype=s32;";
  for (const bool opaque : {false, true}) {
    subject.opaque = opaque;
    for (const char* steps : {"y = sqrt x; v = bitcast y dtype=s32; read v; z = copy v",
                              "v = bitcast i dtype=f32; sqrt x out=v; read i; z = copy i"}) {
      const Outcome outcome = subject.run(start + steps);
      ASSERT_EQ(verdict(outcome), "passes") << steps;
      EXPECT_TRUE(outcome.records.back().unchecked) << steps;
      EXPECT_EQ(outcome.left_out, 1 + 1 + 2) << steps;
    }
  }
}

// What the reference expects of the last call's first result: each element, or -1 where it is left out.
std::vector<double> expected_of_call(std::string text) {
  std::replace(text.begin(), text.end(), ';', '\n');
  const Program program = parse(text);
  Checker checker;
  const Call made = checker.add(program.steps[0]), call = checker.add(program.steps[1]);
  std::vector<Expected> storages(checker.storages());
  storages[0].values = fill(made.step, made.output->dtype, count(made.output->shape()));
  CallExpectation expected(call, storages, true);
  std::vector<double> values;
  for (const reference::Number number : expected.of(*call.output).numbers)
    values.push_back(number.specified() ? number.value : -1);
  expected.finish();
  return values;
}

TEST(BitcastsInAGraph, HaveOnlyTheBitsOfExactNumbersOtherThanZero) {
  const std::string x = "x = array shape=3 values=0,3,1; graph g a;", call = "; return v; y = call g x";
  using Values = std::vector<double>;
  EXPECT_EQ(expected_of_call(x + "v = bitcast a dtype=s32" + call), (Values{0, 0x40400000, 0x3F800000}));
  EXPECT_EQ(expected_of_call(x + "c = linear a alpha=0 beta=3; q = div a c; v = bitcast q dtype=s32" + call),
            (Values{-1, 0x3F800000, -1}));
  EXPECT_EQ(expected_of_call(x + "v = array shape=3 dtype=s32; f = bitcast v dtype=f32; copy a out=f" + call),
            (Values{-1, 0x40400000, 0x3F800000}));
  EXPECT_EQ(expected_of_call(x + "h = copy a dtype=bf16; v = bitcast h dtype=f16" + call),
            (Values{0, 2.125, 1.875}));
}

}  // namespace
}  // namespace layoutfuzz::sabotage
