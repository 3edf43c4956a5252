// A graph for one kind of call, as the passes see it: steps over stand-ins for storages.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "core/runtime/execute.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core::graph {

/// One storage of a plan. Arguments that share a storage share a slot, so the passes see their aliasing.
struct Slot {
  enum class Sort { argument, literal, local };

  Sort sort = Sort::local;
  std::shared_ptr<Storage> stand_in;
  Layout layout;                  ///< on entry, or as it is made
  std::size_t argument = 0;       ///< the first that lies in it
  std::optional<Array> contents;  ///< of a literal
  std::optional<Array> copy_of;   ///< the argument that it stands for in a gradient

  bool is_constant = false;  ///< it holds the same from call to call, unless a constant argument changes
  bool has_layout = false;   ///< a step names it, so no kernel chooses it
  bool is_relaid = false;
  bool is_returned = false;
  std::optional<std::size_t> offset;  ///< in the arena, if it lies there

  std::set<int> reads;  ///< the places of nodes
  std::set<int> writes;

  DType dtype() const { return stand_in->memory.dtype; }
  std::size_t bytes() const { return bytes_for(dtype(), layout.span()); }
  void lay_out(const Layout& chosen) { layout = stand_in->memory.layout = chosen; }

  bool is_used() const { return !reads.empty() || !writes.empty(); }
  int first_use() const;
  int last_use() const;

  /// Whether anyone sees it after the call.
  bool outlives_call() const { return sort != Sort::local || is_returned; }
};

/// Whether one of `places` is above `after` and below `before`.
bool any_between(const std::set<int>& places, int after, int before);

struct Node {
  enum class Sort {
    compute,
    move,      ///< an exact copy of its one input, into another storage
    relayout,  ///< of its one input's storage
  };
  struct Target {
    Array array;
    Request request = Request::write;  ///< or `add`
  };

  Sort sort = Sort::compute;
  Definition definition;
  std::vector<Target> targets;
  Layout layout;           ///< of a relayout
  bool is_folded = false;  ///< it runs only when a constant has changed
  Kept kept;

  const Array& input(std::size_t i = 0) const { return definition.inputs[i].array; }
  const Array& output() const { return targets[0].array; }

  /// Whether it has one result, which replaces what its output holds.
  bool replaces_one() const;

  /// How many of the arrays that it reads lie in the storage of `x`.
  int reads_of(const Array& x) const;
};

struct Use {
  bool reads = false;
  bool writes = false;
};

/// Calls `visit(array, use)` for each array that a node names, which may be const or not.
template <class AnyNode, class Visit>
void for_each_use(AnyNode& node, Visit visit) {
  for (auto& input : node.definition.inputs) visit(input.array, Use{.reads = true});
  for (auto& post : node.definition.posts) {
    for (auto& operand : post.operands) visit(operand, Use{.reads = true});
  }
  for (auto& one : node.definition.quantization) {
    const bool is_computed = one.role == Quantization::Role::mx_scales;
    visit(one.values, Use{!is_computed, is_computed});
  }
  for (auto& target : node.targets) {
    const bool is_summed = &target == node.targets.data() && node.definition.reads_output();
    visit(target.array, Use{is_summed || target.request == Request::add, true});
  }
}

/// Whether `x` is all of its storage, in order and of its type.
bool covers(const Array& x);

bool is_same_view(const Array& a, const Array& b);

/// The place of the first of `arrays` that shares the storage of `x`.
std::size_t first_in_storage(std::span<const Array> arrays, const Array& x);

/// `x` as it would be if its whole storage were `source`. Nothing if strides cannot say that.
std::optional<Array> moved_onto(const Array& x, const Array& source);

struct Plan {
  std::deque<Slot> slots;
  std::vector<Array> returned;
  std::size_t arena_bytes = 0;

  /// Nodes keep their places, so one that is dropped leaves a gap.
  int size() const { return static_cast<int>(nodes_.size()); }
  const Node* at(int place) const { return nodes_[place] ? &*nodes_[place] : nullptr; }

  /// For changes that leave its arrays as they are.
  Node& edit(int place) { return *nodes_[place]; }

  /// These keep the slots' `reads` and `writes` true.
  void append(Node node);
  void put(int place, Node node);
  Node drop(int place);

  /// Throws unless `x` is one of this plan's stand-ins.
  Slot& slot(const Array& x);
  const Slot& slot(const Array& x) const;

  /// All of a new slot.
  Array add_slot(Slot::Sort sort, const Shape& shape, DType dtype, const Layout& layout);
  Array add_local(const Shape& shape, DType dtype);

  /// Appends an exact copy, and gives it.
  Array append_copy(const Array& x);
  void append_move(const Array& from, const Array& to);

  /// Whether the node at that place is the first to touch a local, and fills all of it through `x`.
  bool makes(int place, const Array& x) const;

  /// Whether the node at that place may overwrite `x`, which it reads: that is all of a local, and no one
  /// else needs it afterwards.
  bool is_donatable(int place, const Array& x) const;

  /// Whether `moved_onto` holds for every use of a slot.
  bool can_merge(const Slot& local, const Array& source) const;

  /// Makes every use of a slot one of `source`.
  void merge(Slot& local, const Array& source);

 private:
  std::vector<std::optional<Node>> nodes_;
};

}  // namespace layoutfuzz::core::graph
