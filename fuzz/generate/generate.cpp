#include "fuzz/generate/generate.hpp"

#include <algorithm>
#include <stdexcept>

#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

// A step that leaves the offer is drawn again: so often with one operator, and with so many operators.
constexpr int tries_per_operator = 12;
constexpr int most_operators = 200;

const Rules& rules() {
  static const Rules table = [] {
    Rules rows;
    for (const auto add :
         {add_movement_rules, add_binary_rules, add_eltwise_rules, add_reduction_rules, add_convolution_rules,
          add_matmul_rules, add_pooling_rules, add_normalization_rules})
      add(rows);
    return rows;
  }();
  return table;
}

struct Choice {
  const Rule* rule;
  std::vector<const Operator*> members;
};

// The rules that have an offered operator. Working that out takes longer than a program does.
const std::vector<Choice>& choices_of(const Offer& offer) {
  thread_local std::optional<std::vector<std::string>> last;
  thread_local std::vector<Choice> choices;
  if (last == offer.operators) return choices;
  last = offer.operators;
  choices.clear();
  for (const Rule& rule : rules()) {
    Choice choice{&rule};
    for (const Operator& op : operators()) {
      if (op.family == rule.family && offers(offer, op)) choice.members.push_back(&op);
    }
    if (!choice.members.empty()) choices.push_back(std::move(choice));
  }
  return choices;
}

}  // namespace

Program generate(const Offer& offer, std::uint64_t seed, std::uint64_t index) {
  const std::vector<Choice>& choices = choices_of(offer);
  if (choices.empty()) throw std::invalid_argument("the offer has no operator that computes");
  if (offer.dtypes.empty()) throw std::invalid_argument("the offer has no type");
  std::vector<int> weights;
  weights.reserve(choices.size());
  for (const Choice& choice : choices)
    weights.push_back(offer.bare ? choice.rule->bare_weight : choice.rule->weight);

  Builder builder(offer, Random(seed, index).next());
  Random& chance = builder.chance();
  const auto write_step = [&] {
    for (int drawn = 0; drawn < most_operators; ++drawn) {
      const Choice& choice = choices[chance.weighted(weights)];
      const Operator& op = *(chance.percent(40) ? choice.members[0] : chance.pick(choice.members));
      const auto write = [&] {
        builder.begin(op);
        choice.rule->write(builder);
      };
      for (int tries = 0; tries < tries_per_operator; ++tries) {
        if (builder.attempt(write)) return;
      }
    }
    throw std::invalid_argument("the offer refuses every step that was drawn; the last: " +
                                builder.refused());
  };
  for (std::size_t left = 1 + chance.weighted({25, 30, 25, 14, 6}); left > 0; --left) {
    write_step();
    if (chance.percent(offer.bare ? 8 : 22)) builder.attempt([&] { builder.repeat(); });
    if (chance.percent(offer.bare ? 8 : 25)) builder.attempt([&] { builder.interlude(); });
  }
  return builder.history().program();
}

}  // namespace layoutfuzz
