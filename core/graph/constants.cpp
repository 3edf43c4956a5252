#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"

namespace layoutfuzz::core::graph {
namespace {

// A kernel of the user's may depend on more than its inputs.
bool is_foldable(const Plan& plan, const Node& node) {
  bool is = node.sort != Node::Sort::relayout && !node.definition.may_throw;
  for_each_use(node, [&](const Array& x, Use use) {
    const Slot& slot = plan.slot(x);
    if (use.reads) is = is && slot.is_constant;
    if (use.writes) is = is && !slot.outlives_call() && !slot.is_relaid && slot.writes.size() == 1;
  });
  return is;
}

// In the order in which a primitive takes them.
std::vector<bool> constant_operands(const Plan& plan, const Node& node) {
  std::vector<bool> constants;
  for_each_use(node, [&](const Array& x, Use) { constants.push_back(plan.slot(x).is_constant); });
  for (std::size_t i = 0; i < node.definition.inputs.size(); ++i) {
    if (!constants[i] && node.definition.inputs[i].role == Role::weights && faulty(Fault::plan_stale_weights))
      constants[i] = true;
  }
  return constants;
}

}  // namespace

void fold_constants(Plan& plan) {
  for (Slot& slot : plan.slots)
    slot.is_constant = (slot.is_constant || slot.sort == Slot::Sort::literal) && slot.writes.empty();
  for (int place = 0; place < plan.size(); ++place) {
    if (plan.at(place) == nullptr || !is_foldable(plan, *plan.at(place))) continue;
    plan.edit(place).is_folded = true;
    for_each_use(*plan.at(place), [&](const Array& x, Use) { plan.slot(x).is_constant = true; });
  }
}

void keep_packed_constants(Plan& plan) {
  for (int place = 0; place < plan.size(); ++place) {
    if (plan.at(place) == nullptr || plan.at(place)->is_folded) continue;
    Kept& kept = plan.edit(place).kept;
    for (const bool is_constant : constant_operands(plan, *plan.at(place)))
      kept.operands.push_back({is_constant});
  }
}

}  // namespace layoutfuzz::core::graph
