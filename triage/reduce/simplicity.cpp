#include "triage/reduce/simplicity.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {
namespace {

double layout_cost(const std::string& tag) {
  const std::vector<std::string> usual = usual_layouts(tag_rank(tag));
  if (is_row_major(tag)) return 1;
  return 2 + (is_blocked(tag) ? 8 : 0) +
         static_cast<double>(std::find(usual.begin(), usual.end(), tag) - usual.begin());
}

// Steps and operands, then dims, then how unusual the keys are, then the sizes of all numbers.
void add_cost(std::array<double, 5>& cost, const std::vector<Step>& steps) {
  cost[0] += static_cast<double>(steps.size());
  for (const Step& step : steps) {
    cost[1] += static_cast<double>(step.uses().size() + step.posts.size() +
                                   std::max<std::size_t>(step.results.size(), 1)) +
               (step.op->form == Form::array ? 0 : 1);
    // An earlier operator is worth a few keys, so that a slice is simpler than any other view.
    cost[3] +=
        4 * static_cast<double>(step.op - operators().data()) + (step.request == Request::write ? 0 : 1);
    for (const PostOp& post : step.posts) {
      cost[3] += post.name == "sum" ? static_cast<double>(post.parameters.size()) + (post.old_type ? 1 : 0)
                                    : static_cast<double>(find_operator(post.name) - operators().data());
    }
    for (const Attribute& attribute : step.attributes) {
      cost[3] +=
          std::popcount(static_cast<unsigned>(attribute.mask)) + static_cast<double>(attribute.groups.size());
      cost[4] += static_cast<double>(count(attribute.groups));
    }
    for (const auto& [key, value] : step.keys) {
      if (key == "shape") cost[2] += static_cast<double>(value.numbers.size());
      if (key == "dtype")
        cost[3] += value.word == "f32" ? 0 : value.word == "s8" ? 1 : value.word == "s32" ? 1.5 : 2;
      cost[3] += key == "layout" ? layout_cost(value.word) : 1;
      for (const double number : value.numbers) cost[4] += std::min(std::fabs(number), 1e300);
    }
  }
}

// Calls count first, since a gradient is many steps once it is inlined. One that is compiled less counts
// less.
std::pair<std::ptrdiff_t, std::array<double, 5>> cost_of(const Program& program) {
  std::array<double, 5> cost{};
  add_cost(cost, program.steps);
  std::set<const Graph*> counted{nullptr};
  std::ptrdiff_t calls = 0;
  for (const Step& step : program.steps) {
    if (step.op->is_call()) calls += std::ssize(step.op->key("compile")->choices) - step.choice("compile");
    cost[1] += static_cast<double>(step.of.size());
    if (!counted.insert(step.graph.get()).second) continue;
    const Graph& graph = *step.graph;
    add_cost(cost, graph.steps);
    // An array is plainer as an argument.
    const auto arrays =
        std::ranges::count(graph.steps, Form::array, [](const Step& one) { return one.op->form; });
    cost[1] += static_cast<double>(graph.constants.size() + graph.returned.size() + 2 * arrays);
  }
  return {calls, cost};
}

}  // namespace

std::vector<std::string> usual_layouts(std::size_t rank) {
  std::vector<std::string> tags{channels_last_tag(rank), channel_block_tag(rank, 8),
                                channel_block_tag(rank, 16)};
  if (rank > 1) tags.push_back(canonical_tag("A" + row_major_tag(rank).substr(1) + "8a").value_or(""));
  if (rank == 2) tags.insert(tags.begin(), "ba");
  std::erase_if(tags, is_row_major);
  return tags;
}

bool is_simpler(const Program& a, const Program& b) {
  const auto first = cost_of(a), second = cost_of(b);
  if (first != second) return first < second;
  const std::string left = print(a), right = print(b);
  return left.size() != right.size() ? left.size() < right.size() : left < right;
}

}  // namespace layoutfuzz
