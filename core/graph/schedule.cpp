// A node that reads only what outlives the call frees nothing by running early, so it waits until it must.
#include <map>
#include <utility>

#include "core/graph/passes.hpp"

namespace layoutfuzz::core::graph {
namespace {

bool may_wait(const Plan& plan, int place) {
  const Node& node = *plan.at(place);
  bool may = node.sort != Node::Sort::relayout && !node.is_folded && !node.definition.may_throw;
  for_each_use(node, [&](const Array& x, Use use) {
    const Slot& slot = plan.slot(x);
    may = may && (use.writes ? plan.makes(place, x) : slot.sort != Slot::Sort::local || slot.is_constant);
  });
  return may;
}

// The first node that uses the result of the one at that place, or changes an input of it.
int deadline_of(const Plan& plan, int place) {
  int deadline = plan.size();
  const auto meet = [&](const std::set<int>& places) {
    if (const auto next = places.upper_bound(place); next != places.end())
      deadline = std::min(deadline, *next);
  };
  for_each_use(*plan.at(place), [&](const Array& x, Use use) {
    meet(plan.slot(x).writes);
    if (use.writes) meet(plan.slot(x).reads);
  });
  return deadline;
}

}  // namespace

void schedule_late(Plan& plan) {
  // By the place before which each runs. Those that wait come first there, and keep their order.
  std::multimap<int, int> order;
  for (int place = 0; place < plan.size(); ++place) {
    if (plan.at(place) != nullptr)
      order.emplace(may_wait(plan, place) ? deadline_of(plan, place) : place, place);
  }
  for (const auto& [deadline, place] : order) plan.append(plan.drop(place));
}

}  // namespace layoutfuzz::core::graph
