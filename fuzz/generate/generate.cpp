#include "fuzz/generate/generate.hpp"

#include <stdexcept>

#include "fuzz/generate/rules/rules.hpp"
#include "fuzz/generate/spellings.hpp"

namespace layoutfuzz {
namespace {

// A step that leaves the offer is drawn again: so often with one operator, and with so many operators.
constexpr int tries_per_operator = 12;
constexpr int most_operators = 200;

// A graph that leaves the offer is drawn again, so often.
constexpr int tries_per_graph = 8;

// A continuation that uses no array of the given program is drawn again, so often.
constexpr int tries_to_connect = 16;

// The families that have an offered operator, and their weights.
struct Menu {
  struct Family {
    Rule::Write write;
    std::vector<const Operator*> members;
  };
  std::vector<Family> families;
  std::vector<int> weights;
  std::vector<int> epilogue_weights;  // empty if none is offered
};

Menu make_menu(const Offer& offer, const Profile::Steps& steps) {
  Menu menu;
  std::map<std::string_view, std::size_t> places;
  for (const Operator& op : operators()) {
    if (!op.computes() || !offers(offer, op)) continue;
    const auto [place, is_new] = places.emplace(op.family, places.size());
    if (is_new) {
      const auto weight = steps.families.find(op.family);
      menu.weights.push_back(weight != steps.families.end() ? weight->second : steps.other_family);
      menu.families.push_back({rule_for(op.family)});
      if (const auto epilogue = steps.epilogues.find(op.family); epilogue != steps.epilogues.end()) {
        menu.epilogue_weights.resize(menu.weights.size());
        menu.epilogue_weights.back() = epilogue->second;
      }
    }
    menu.families[place->second].members.push_back(&op);
  }
  return menu;
}

// Making a menu takes longer than making a program does.
const Menu& menu_of(const Offer& offer, const Profile& profile) {
  struct Made {
    std::optional<std::vector<std::string>> operators;
    Menu menu;
  };
  thread_local std::map<const Profile*, Made> latest;
  Made& made = latest[&profile];
  if (made.operators != offer.operators) made = {offer.operators, make_menu(offer, profile.steps)};
  if (made.menu.families.empty()) throw std::invalid_argument("the offer has no operator that computes");
  if (offer.dtypes.empty()) throw std::invalid_argument("the offer has no type");
  return made.menu;
}

const Operator& write_step(Builder& builder, const Menu& menu, bool is_epilogue = false) {
  Random& chance = builder.chance();
  for (int drawn = 0; drawn < most_operators; ++drawn) {
    const Menu::Family& family =
        menu.families[chance.weighted(is_epilogue && drawn == 0 ? menu.epilogue_weights : menu.weights)];
    const Operator& op =
        *(chance.percent(builder.profile().steps.simplest_member) ? family.members[0]
                                                                  : chance.pick(family.members));
    const auto write = [&] {
      builder.begin(op);
      family.write(builder);
    };
    for (int tries = 0; tries < tries_per_operator; ++tries) {
      if (builder.attempt(write)) return op;
    }
  }
  throw std::invalid_argument("the offer refuses every step that was drawn; the last: " + builder.refused());
}

Program write_steps(Program start, const Offer& offer, const Profile& profile, const Genes& genes,
                    bool is_single = false) {
  const Menu& menu = menu_of(offer, profile_for(offer));
  Builder builder(offer, profile, genes);
  if (!start.steps.empty()) builder.history().adopt(std::move(start));
  Random& chance = builder.chance();
  for (std::size_t left = is_single ? 1 : 1 + chance.weighted(profile.programs.steps); left > 0; --left) {
    write_step(builder, menu);
    if (chance.percent(profile.programs.repeat)) builder.attempt([&] { builder.repeat(); });
    if (chance.percent(profile.programs.interlude)) builder.attempt([&] { builder.interlude(); });
  }
  return builder.history().release();
}

// A history like any other, a part of which then becomes a graph.
Program write_graph(const Offer& offer, const Profile& profile, const Genes& genes) {
  const Menu& menu = menu_of(offer, profile);
  const Profile::Graphs& chances = profile.graphs;
  Builder builder(offer, profile, genes);
  Random& chance = builder.chance();
  const auto idioms = [&] {
    while (chance.percent(chances.idiom)) builder.attempt([&] { builder.idiom(); });
  };
  const auto write = [&] {
    for (std::size_t left = 1 + chance.weighted(chances.steps); left > 0; --left) {
      idioms();
      const bool is_product = write_step(builder, menu).traits.is_product;
      const std::vector<std::string> operands = builder.history().program().steps.back().inputs;
      while (is_product && !menu.epilogue_weights.empty() && happens(chance, chances.epilogue))
        write_step(builder, menu, true);
      if (happens(chance, chances.operand_overwritten)) builder.attempt([&] { builder.overwrite(operands); });
      if (happens(chance, chances.twin)) builder.attempt([&] { builder.repeat(); });
    }
    idioms();
    builder.outline();
  };
  for (int tries = 0; !builder.attempt(write);) {
    if (++tries == tries_per_graph) return write_steps({}, offer, profile_for(offer), genes);
  }
  const Step call = builder.history().program().steps.back();
  for (int calls = 1; calls < 4 && chance.percent(chances.called_again); ++calls) {
    if (chance.percent(chances.followed)) builder.attempt([&] { builder.idiom(); });
    builder.attempt([&] { builder.call_again(call); }) || builder.attempt([&] { builder.call_again(call); });
  }
  if (chance.percent(chances.followed)) builder.attempt([&] { builder.interlude(); });
  if (chance.percent(chances.followed)) write_step(builder, menu);
  return builder.history().release();
}

// Whether a step that computes, after the first `given`, has an operand in a storage that those made.
bool connects(const Program& program, std::size_t given) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Call call = checker.add(program.steps[i]);
    if (i < given || !call.step.op->computes()) continue;
    for (const ArrayInfo* operand : call.operands()) {
      if (static_cast<std::size_t>(operand->root().step) < given) return true;
    }
  }
  return false;
}

}  // namespace

Program generate(const Offer& offer, std::uint64_t seed, std::uint64_t index) {
  Random random(seed, index);
  const Genes own{random.next()};
  Program program = offers(offer, Extension::graphs) && random.percent(offer.graph_percent)
                        ? write_graph(offer, graph_profile(offer, random), own)
                        : write_steps({}, offer, profile_for(offer), own);
  draw_spellings(program, offer, random);
  return program;
}

Program generate_step(const Offer& offer, const Genes& genes) {
  return write_steps({}, offer, profile_for(offer), genes, true);
}

Program continued(const Program& program, const Offer& offer, std::uint64_t seed) {
  Profile profile = profile_for(offer);
  profile.programs.steps = {70, 30};
  // Not always, since the offer may refuse every step on those arrays.
  profile.shapes.of_live_array = 85;
  Random random(seed);
  for (int tries = 1;; ++tries) {
    Program longer = write_steps(program, offer, profile, {random.next()});
    if (program.steps.empty() || tries == tries_to_connect || connects(longer, program.steps.size()))
      return longer;
  }
}

}  // namespace layoutfuzz
