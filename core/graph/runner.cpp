#include "core/graph/runner.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/runtime/locate.hpp"

namespace layoutfuzz::core::graph {

Runner::Runner(const Plan& plan) : arena_bytes_(plan.arena_bytes) {
  for (const Slot& slot : plan.slots) bindings_.push_back({slot});
  std::vector<std::size_t> steps_at(plan.size());
  for (int place = 0; place < plan.size(); ++place) {
    if (plan.at(place) == nullptr) continue;
    steps_at[place] = steps_.size();
    Step& step = steps_.emplace_back(Step{*plan.at(place)});
    for_each_use(step.node, [&](Array& x, Use) { x = own(x); });
    for (const auto& [x, request] : step.node.targets) step.outputs.emplace_back(x, request);
  }
  for (const Array& x : plan.returned) returned_.push_back(own(x));

  for (Binding& binding : bindings_) {
    const Slot& slot = binding.slot;
    if (binding.views.empty()) continue;
    if (slot.sort == Slot::Sort::argument) arguments_.push_back(&binding);
    if (slot.contents) binding.bind(slot.contents->view().storage);
    if (slot.sort != Slot::Sort::local) continue;
    // An owner of its own tells the operators that it overlaps no other array.
    if (slot.offset)
      binding.bind(std::make_shared<Storage>(
          Memory{nullptr, slot.dtype(), slot.layout, std::make_shared<std::byte>()}));
    if (slot.is_returned) results_.push_back(&binding);
    if (!slot.is_used()) continue;
    steps_[steps_at[slot.first_use()]].beginning.push_back(&binding);
    const bool lasts = slot.is_constant &&
                       std::ranges::any_of(slot.reads, [&](int place) { return !plan.at(place)->is_folded; });
    if (!lasts && !slot.is_returned) steps_[steps_at[slot.last_use()]].ending.push_back(&binding);
  }
}

// A view that no one else holds, so that it may change.
Array Runner::own(const Array& stand_in) {
  Array x(stand_in.view());
  bindings_[*x.view().storage->slot].views.push_back(&const_cast<View&>(x.view()));
  return x;
}

void Runner::Binding::bind(std::shared_ptr<Storage> to) {
  storage = std::move(to);
  for (View* view : views) {
    view->storage = storage;
    view->generation = storage ? storage->generation : 0;
  }
}

void Runner::Binding::begin(std::byte* arena) {
  if (slot.offset) {
    storage->memory.data = arena + *slot.offset;
    if (slot.layout.is_padded()) std::memset(storage->memory.data, 0, slot.bytes());
  } else if (last_result && faulty(Fault::plan_reuses_result)) {
    bind(std::make_shared<Storage>(Memory{last_result.get(), slot.dtype(), slot.layout, last_result}));
  } else {
    bind(std::make_shared<Storage>(Memory::allocate(slot.layout, slot.dtype())));
    if (slot.is_returned && faulty(Fault::plan_reuses_result)) last_result = storage->memory.owner;
  }
}

void Runner::Binding::end() {
  if (!slot.offset) return bind(nullptr);
  storage->will_change();  // which releases its packed copies
}

void Runner::bind_arguments(std::span<const Array> arguments) {
  for (Binding* binding : arguments_) {
    const std::shared_ptr<Storage>& storage = arguments[binding->slot.argument].view().storage;
    binding->bind(storage);
    if (!binding->slot.is_constant ||
        (binding->last_seen.lock() == storage && binding->last_version == storage->version))
      continue;
    binding->last_seen = storage;
    binding->last_version = storage->version;
    is_stale_ = true;
  }
}

void Runner::execute(Step& step) {
  Node& node = step.node;
  switch (node.sort) {
    case Node::Sort::compute:
      return core::run(node.definition, step.outputs, node.kept);
    case Node::Sort::move:
      node.output().view().storage->will_change();
      return transfer(region_of(node.input()), region_of(node.output()), Transfer::keep_bits);
    case Node::Sort::relayout:
      return node.input().relayout(node.layout.tag, node.layout.dims);
  }
}

std::vector<Array> Runner::run(std::span<const Array> arguments, std::byte* arena) {
  bind_arguments(arguments);
  for (Step& step : steps_) {
    if (step.node.is_folded && !is_stale_) continue;
    if (is_stale_) step.node.kept.forget_operands();
    for (Binding* local : step.beginning) local->begin(arena);
    execute(step);
    for (Binding* local : step.ending) local->end();
  }
  is_stale_ = false;

  for (Binding* binding : results_) {
    if (!binding->storage) binding->begin(arena);  // no step has touched it
  }
  std::vector<Array> results;
  results.reserve(returned_.size());
  for (const Array& x : returned_) results.emplace_back(x.view());
  for (Binding* binding : arguments_) binding->bind(nullptr);
  for (Binding* binding : results_) binding->bind(nullptr);
  return results;
}

}  // namespace layoutfuzz::core::graph
