#include "core/graph/plan.hpp"

#include <algorithm>
#include <climits>
#include <utility>

#include "core/faults/faults.hpp"

namespace layoutfuzz::core::graph {
namespace {

std::set<int> uses_of(const Slot& slot) {
  std::set<int> places = slot.reads;
  places.insert(slot.writes.begin(), slot.writes.end());
  return places;
}

}  // namespace

int Slot::first_use() const {
  return std::min(reads.empty() ? INT_MAX : *reads.begin(), writes.empty() ? INT_MAX : *writes.begin());
}

int Slot::last_use() const {
  return std::max(reads.empty() ? -1 : *reads.rbegin(), writes.empty() ? -1 : *writes.rbegin());
}

bool any_between(const std::set<int>& places, int after, int before) {
  const auto next = places.upper_bound(after);
  return next != places.end() && *next < before;
}

bool Node::replaces_one() const {
  int writes = 0;
  bool updates = false;
  for_each_use(*this, [&](const Array&, Use use) {
    writes += use.writes ? 1 : 0;
    updates = updates || (use.writes && use.reads);
  });
  return writes == 1 && !updates;
}

int Node::reads_of(const Array& x) const {
  int reads = 0;
  for_each_use(*this,
               [&](const Array& each, Use use) { reads += use.reads && each.shares_storage(x) ? 1 : 0; });
  return reads;
}

bool covers(const Array& x) { return !is_bitcast(x) && is_whole(x); }

bool is_same_view(const Array& a, const Array& b) {
  return a.shares_storage(b) && a.dtype() == b.dtype() && a.view().offset == b.view().offset &&
         Layout{a.shape(), a.view().strides}.matches({b.shape(), b.view().strides});
}

std::size_t first_in_storage(std::span<const Array> arrays, const Array& x) {
  const Storage* storage = x.view().storage.get();
  std::size_t place = 0;
  while (arrays[place].view().storage.get() != storage) ++place;
  return place;
}

std::optional<Array> moved_onto(const Array& x, const Array& source) {
  View view = x.view();
  view.storage = source.view().storage;
  if (source.is_contiguous()) {
    view.offset += source.view().offset;
    return Array(std::move(view));
  }
  const std::optional<Array> seen = is_whole(x) ? reshaped(source, x.shape()) : std::nullopt;
  return seen ? std::optional(seen->bitcast(x.dtype())) : std::nullopt;
}

void Plan::append(Node node) {
  nodes_.emplace_back();
  put(size() - 1, std::move(node));
}

void Plan::put(int place, Node node) {
  if (nodes_[place]) drop(place);
  for_each_use(node, [&](const Array& x, Use use) {
    if (use.reads) slot(x).reads.insert(place);
    if (use.writes) slot(x).writes.insert(place);
  });
  nodes_[place] = std::move(node);
}

Node Plan::drop(int place) {
  Node node = *std::exchange(nodes_[place], std::nullopt);
  for_each_use(node, [&](const Array& x, Use) {
    slot(x).reads.erase(place);
    slot(x).writes.erase(place);
  });
  return node;
}

const Slot& Plan::slot(const Array& x) const {
  const std::shared_ptr<Storage>& storage = x.view().storage;
  if (!storage->slot || *storage->slot >= slots.size() || slots[*storage->slot].stand_in != storage) {
    throw Error("graph",
                "the array of shape " + to_string(x.shape()) + " is none of its own; pass it as an argument");
  }
  return slots[*storage->slot];
}

Slot& Plan::slot(const Array& x) { return const_cast<Slot&>(std::as_const(*this).slot(x)); }

Array Plan::add_slot(Slot::Sort sort, const Shape& shape, DType dtype, const Layout& layout) {
  // Views are located by adding to this address, which is never followed.
  static std::byte nowhere;
  Array all = array_over({&nowhere, dtype, layout}, shape);
  all.view().storage->slot = slots.size();
  slots.push_back({sort, all.view().storage, layout});
  return all;
}

Array Plan::add_local(const Shape& shape, DType dtype) {
  return add_slot(Slot::Sort::local, shape, dtype, Layout::row_major(shape));
}

Array Plan::append_copy(const Array& x) {
  Array copy = add_local(x.shape(), x.dtype());
  append_move(x, copy);
  return copy;
}

void Plan::append_move(const Array& from, const Array& to) {
  append({Node::Sort::move, {"move", {{from}}, from.shape()}, {{to}}});
}

bool Plan::makes(int place, const Array& x) const {
  const Slot& local = slot(x);
  return local.sort == Slot::Sort::local && local.first_use() == place && !local.reads.contains(place) &&
         covers(x);
}

bool Plan::is_donatable(int place, const Array& x) const {
  const Slot& own = slot(x);
  if (!covers(x) || own.is_constant || own.is_relaid || own.is_returned) return false;
  if (own.sort == Slot::Sort::argument)
    return own.last_use() == place && faulty(Fault::plan_donates_argument);
  return own.last_use() == place || faulty(Fault::plan_donates_shared_input);
}

bool Plan::can_merge(const Slot& local, const Array& source) const {
  bool can = true;
  for (const int place : uses_of(local)) {
    for_each_use(*at(place), [&](const Array& x, Use) {
      can = can && (x.view().storage != local.stand_in || moved_onto(x, source));
    });
  }
  return can && std::ranges::all_of(returned, [&](const Array& x) {
           return x.view().storage != local.stand_in || moved_onto(x, source);
         });
}

void Plan::merge(Slot& local, const Array& source) {
  const auto move = [&](Array& x, Use) {
    if (x.view().storage == local.stand_in) x = *moved_onto(x, source);
  };
  for (const int place : uses_of(local)) {
    Node node = drop(place);
    for_each_use(node, move);
    put(place, std::move(node));
  }
  if (!std::exchange(local.is_returned, false)) return;
  for (Array& x : returned) move(x, {});
  slot(source).is_returned = true;
}

}  // namespace layoutfuzz::core::graph
