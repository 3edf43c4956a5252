#include <algorithm>

#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"

namespace layoutfuzz::core::graph {
namespace {

bool is_literally(const Plan& plan, const Array& x, double value) {
  const std::optional<Array>& contents = plan.slot(x).contents;
  if (!contents || x.dtype() != contents->dtype()) return false;
  const std::vector<double> values = contents->read();
  return std::ranges::count(values, value) == std::ssize(values);
}

bool keeps_values(const Plan& plan, const Node& node) {
  const std::string& name = node.definition.name;
  const onednn::Recipe& recipe = *node.definition.recipe;
  const bool is_alone = node.definition.inputs.size() == 1;
  if (name == "copy") return recipe.real("scale") == 1 && recipe.integer("zero_point") == 0;
  if (name == "linear") return recipe.real("alpha") == 1 && recipe.real("beta") == 0;
  if (name == "sum") return is_alone && recipe.reals("scales")[0] == 1;
  if (name == "mul" || name == "div") return is_literally(plan, node.input(1), 1);
  if (name == "add" || name == "sub") return is_literally(plan, node.input(1), 0);
  return name == "concat" && is_alone;
}

// Whether the node's input can stand for the copy that it makes.
bool is_needless(const Plan& plan, int place) {
  const Node& node = *plan.at(place);
  const Slot &source = plan.slot(node.input()), &copy = plan.slot(node.output());
  if (!plan.makes(place, node.output()) || copy.is_relaid || copy.has_layout ||
      !plan.can_merge(copy, node.input()))
    return false;
  const bool is_literal = source.sort == Slot::Sort::literal;
  if (copy.is_returned) {
    return copy.writes.size() == 1 && source.sort == Slot::Sort::argument && covers(node.input()) &&
           faulty(Fault::plan_returns_input);
  }
  if (copy.writes.size() > 1) return is_literal && faulty(Fault::plan_writes_literal);
  return !any_between(source.writes, place, copy.last_use() + 1) || faulty(Fault::plan_elides_copy);
}

}  // namespace

bool is_identity(const Plan& plan, const Node& node) {
  const Definition& definition = node.definition;
  if (node.sort == Node::Sort::move) return true;
  return definition.recipe && node.replaces_one() && definition.posts.empty() &&
         definition.quantization.empty() && node.input().dtype() == node.output().dtype() &&
         node.input().size() == node.output().size() && keeps_values(plan, node);
}

void remove_identities(Plan& plan) {
  for (int place = 0; place < plan.size(); ++place) {
    const Node* node = plan.at(place);
    if (node == nullptr || !is_identity(plan, *node)) continue;
    if (is_same_view(node->input(), node->output())) {
      plan.drop(place);
    } else if (is_needless(plan, place)) {
      const Node copy = plan.drop(place);
      plan.merge(plan.slot(copy.output()), copy.input());
    }
  }
}

}  // namespace layoutfuzz::core::graph
