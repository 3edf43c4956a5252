#include <algorithm>
#include <map>

#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"

namespace layoutfuzz::core::graph {
namespace {

// What the later nodes, and the caller, do with a storage.
struct Future {
  bool is_needed = false;
  std::vector<Array> overwritten;  // before anything reads the storage

  bool sees(const Array& written) const {
    return is_needed &&
           std::ranges::none_of(overwritten, [&](const Array& x) { return is_same_view(x, written); });
  }

  void overwrite(const Array& x) {
    if (covers(x) || (is_needed && faulty(Fault::plan_partial_write_kills))) is_needed = false;
    if (is_needed) overwritten.push_back(x);
  }
};

bool is_seen(const Plan& plan, int place, const Array& written, const Future& future) {
  const Slot& slot = plan.slot(written);
  if (slot.sort == Slot::Sort::argument && slot.last_use() == place && slot.first_use() < place &&
      faulty(Fault::plan_drops_argument_write))
    return false;
  return future.sees(written);
}

}  // namespace

void remove_dead_writes(Plan& plan) {
  std::map<const Slot*, Future> futures;
  for (const Slot& slot : plan.slots) futures[&slot].is_needed = slot.outlives_call();
  for (int place = plan.size(); place-- > 0;) {
    const Node* node = plan.at(place);
    if (node == nullptr) continue;
    const auto future = [&](const Array& x) -> Future& { return futures[&plan.slot(x)]; };
    bool is_live = node->sort == Node::Sort::relayout &&
                   (future(node->input()).is_needed || plan.slot(node->input()).outlives_call());
    for_each_use(*node, [&](const Array& x, Use use) {
      is_live = is_live || (use.writes && is_seen(plan, place, x, future(x)));
    });
    if (!is_live) {
      plan.drop(place);
      continue;
    }
    for_each_use(*node, [&](const Array& x, Use use) {
      if (use.writes) future(x).overwrite(x);
    });
    for_each_use(*node, [&](const Array& x, Use use) {
      if (use.reads) future(x) = {.is_needed = true};
    });
  }
}

}  // namespace layoutfuzz::core::graph
