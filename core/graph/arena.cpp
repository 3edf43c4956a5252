// The largest local comes first, and each takes the lowest offset that is free for as long as it lives.
#include <algorithm>

#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"

namespace layoutfuzz::core::graph {
namespace {

struct Tenant {
  Slot* slot;
  int first;
  int last;
  std::size_t bytes;

  std::size_t begin() const { return *slot->offset; }
};

int end_of_life(const Plan& plan, const Slot& slot) {
  int last = slot.last_use();
  const auto is_only_viewed = [&](int place) {
    bool is = true;
    if (plan.at(place) == nullptr) return is;
    for_each_use(*plan.at(place),
                 [&](const Array& x, Use) { is = is && !(&plan.slot(x) == &slot && covers(x)); });
    return is;
  };
  while (last > slot.first_use() && is_only_viewed(last) && faulty(Fault::plan_frees_under_view)) --last;
  return last;
}

}  // namespace

void place_in_arena(Plan& plan) {
  constexpr std::size_t alignment = 64;
  std::vector<Tenant> tenants;
  for (Slot& slot : plan.slots) {
    if (!slot.is_used() || slot.outlives_call() || slot.is_constant || slot.is_relaid) continue;
    const std::size_t bytes = (slot.bytes() + alignment - 1) / alignment * alignment;
    tenants.push_back({&slot, slot.first_use(), end_of_life(plan, slot), bytes});
  }
  std::ranges::stable_sort(tenants, std::greater(), &Tenant::bytes);
  std::vector<Tenant> placed;  // by offset
  for (const Tenant& tenant : tenants) {
    std::size_t offset = 0;
    for (const Tenant& other : placed) {
      if (other.begin() >= offset + tenant.bytes) break;
      if (other.first <= tenant.last && tenant.first <= other.last)
        offset = std::max(offset, other.begin() + other.bytes);
    }
    tenant.slot->offset = offset;
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Tenant::begin), tenant);
    plan.arena_bytes = std::max(plan.arena_bytes, offset + tenant.bytes);
  }
}

}  // namespace layoutfuzz::core::graph
