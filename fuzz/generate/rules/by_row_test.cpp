#include <algorithm>

#include <gtest/gtest.h>

#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

// How many of some steps that the default rule writes have each property.
struct Tally {
  int steps = 0;
  std::map<std::string, int> with;
  std::string refused;
};

void note(Tally& tally, const Call& call) {
  const Step& step = call.step;
  ++tally.steps;
  ++tally.with["inputs " + std::to_string(step.inputs.size())];
  ++tally.with["rank " + std::to_string(call.inputs[0]->shape().size())];
  if (!step.posts.empty()) ++tally.with["post-ops"];
  if (step.request == Request::inplace) ++tally.with["in place"];
  for (const auto& [key, value] : step.keys) {
    if (value != step.op->key(key)->fallback) ++tally.with[key];
  }
}

Tally tally_of(const Operator& op, bool bare, std::uint64_t tries) {
  Offer offer{.single_kernels = bare};
  offer.extensions = {Extension::operators};
  Tally tally;
  for (std::uint64_t seed = 0; seed < tries; ++seed) {
    Builder builder(offer, profile_for(offer), {seed});
    builder.attempt([&] {
      builder.begin(op);
      write_by_row(builder);
    });
    if (!builder.refused().empty()) tally.refused = builder.refused();
    Checker checker;
    const std::vector<Step>& steps = builder.history().program().steps;
    const auto last =
        std::find_if(steps.rbegin(), steps.rend(), [](const Step& step) { return step.op->computes(); });
    for (const Step& step : steps) {
      const Call call = checker.add(step);
      if (last != steps.rend() && &step == &*last) note(tally, call);
    }
  }
  return tally;
}

TEST(DefaultRule, WritesValidStepsOfEveryOperatorWithEachKeyAndNumberOfInputs) {
  for (const Operator& op : operators()) {
    // Chance never meets the five dims of a recurrent network's weights, or the two kernels of a fused
    // convolution, so only their own rules draw those.
    if (!op.computes() || op.key("cell") != nullptr || op.name == "conv_depthwise") continue;
    // A family may have a rule of its own just because most draws of this one miss.
    const bool has_own_rule = rule_for(op.family) != write_by_row;
    for (const bool bare : {false, true}) {
      SCOPED_TRACE(op.name + (bare ? ", bare" : ""));
      Tally tally = tally_of(op, bare, 100);
      EXPECT_GE(tally.steps, has_own_rule ? 10 : 90) << tally.refused;
      if (has_own_rule) continue;
      EXPECT_GT(tally.with["inputs " + std::to_string(op.least_inputs)], 0);
      EXPECT_GT(tally.with["inputs " + std::to_string(std::min(op.most_inputs, op.least_inputs + 2))], 0);
      for (const Key& key : op.keys) {
        if (key.is_mode || !key.is_drawn || key.name == "dtype" || key.name == "fallback" ||
            key.name == "weights")
          continue;
        EXPECT_GT(tally.with[key.name], 0) << key.name;
      }
    }
  }
}

// A row that the generator has never heard of, and that says nothing of its usage.
Operator grouped() {
  Operator op = *find_operator("flatten");
  op.name = op.family = "grouped";
  op.most_inputs = 3;
  op.keys.insert(op.keys.begin(), {Key::integer("groups", 1, 1), Key::number("epsilon", 1e-5)});
  op.usage = {};
  op.shape = [](const Signature& s) {
    s.expect_rank(0, 2, 5);
    if (s.shapes.size() == 2) s.fail("a scale comes with a shift");
    if (s.step.real("epsilon") < 0) s.fail("epsilon is negative");
    if (s[0][1] % s.step.integer("groups") != 0) s.fail("the groups do not divide the channels");
    for (std::size_t input = 1; input < s.shapes.size(); ++input) s.expect(input, {s[0][1]});
    return s[0];
  };
  return op;
}

TEST(DefaultRule, NeedsOnlyAShapeRule) {
  EXPECT_EQ(rule_for("grouped"), &write_by_row);
  Tally tally = tally_of(grouped(), false, 300);
  EXPECT_GT(tally.steps, 200);
  for (const char* property : {"groups", "epsilon", "inputs 1", "inputs 3"})
    EXPECT_GT(tally.with[property], tally.steps / 4) << property;
}

TEST(DefaultRule, FollowsTheUsageOfARow) {
  Operator op = grouped();
  op.usage = {.least_rank = 2, .most_rank = 5, .data_inputs = 1, .in_place = 0, .fuses = {.unary = true}};
  for (const bool bare : {false, true}) {
    Tally tally = tally_of(op, bare, 1000);
    EXPECT_EQ(tally.steps, 1000) << tally.refused;
    EXPECT_GT(tally.with["groups"], 500);
    EXPECT_GT(tally.with["post-ops"], 100);
    EXPECT_GT(tally.with["in place"], 40);
    for (const char* rank : {"rank 2", "rank 3", "rank 4", "rank 5"})
      EXPECT_GT(tally.with[rank], 100) << rank;
  }
}

TEST(DefaultRule, NamesWhyNoDrawWasValid) {
  Operator op = grouped();
  op.shape = [](const Signature& s) -> Shape { s.fail("never"); };
  const Tally tally = tally_of(op, false, 3);
  EXPECT_EQ(tally.steps, 0);
  EXPECT_EQ(tally.refused, "no valid step was drawn from the row of grouped: never");
}

}  // namespace
}  // namespace layoutfuzz
