#include "fuzz/generate/spellings.hpp"

#include <algorithm>

namespace layoutfuzz {
namespace {

// For each word. Dynamic shapes take several times as long to compile.
constexpr int respelt_call_percent = 12;

void respell(Step& step, int percent, const Offer& offer, Random& random) {
  const Key* key = step.op->key("spelling");
  if (key == nullptr) return;
  std::vector<std::string> words = offer.spellings;
  std::erase_if(words, [&](const std::string& word) { return std::ranges::count(key->choices, word) == 0; });
  if (step.graph) percent *= static_cast<int>(words.size());
  if (!words.empty() && random.percent(percent)) step.set_word(key->name, random.pick(words));
}

}  // namespace

void draw_spellings(Program& program, const Offer& offer, Random& random) {
  if (offer.spellings.empty()) return;
  const int percent = random.pick({10, 40, 40, 80});
  std::map<std::shared_ptr<const Graph>, const Step*> first_calls;
  for (Step& step : program.steps) {
    if (!step.graph) {
      respell(step, percent, offer, random);
    } else if (const auto [first, is_new] = first_calls.try_emplace(step.graph, &step); is_new) {
      Graph graph = *step.graph;
      for (Step& inner : graph.steps) respell(inner, percent, offer, random);
      step.graph = std::make_shared<const Graph>(std::move(graph));
      respell(step, respelt_call_percent, offer, random);
    } else {
      step.graph = first->second->graph;
      step.keys = first->second->keys;
    }
  }
}

}  // namespace layoutfuzz
