// Reverse mode over storages: each has an adjoint in the same logical order, so a view of the one is the same
// view of the other. A write takes its part of the adjoint away, and a read adds to its part.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"
#include "core/operators/backward.hpp"
#include "core/runtime/walk.hpp"

namespace layoutfuzz::core::graph {
namespace {

// Calls `visit` with the position of each element of `x` in its storage's logical order.
template <class Visit>
void for_each_position(const View& x, Visit visit) {
  if (count(x.shape) == 0) return;
  Walk walk({x.shape, x.strides});
  for (Index left = count(x.shape); left > 0; --left) visit(x.offset + walk.next());
}

bool share_an_element(const Array& a, const Array& b) {
  if (!a.shares_storage(b)) return false;
  std::vector<bool> of_a(count(a.storage_layout().dims));
  bool share = false;
  for_each_position(a.view(), [&](Index position) { of_a[position] = true; });
  for_each_position(b.view(), [&](Index position) { share = share || of_a[position]; });
  return share;
}

// A node of the body, with its inputs as they were when it ran.
struct Taped {
  Node node;
  std::vector<Array> saved;
};

// Runs the nodes from `first` on again in their stead, each after copies of the inputs that will change.
std::vector<Taped> tape(Plan& plan, int first) {
  std::vector<Taped> all;
  const int end = plan.size();
  for (int place = first; place < end; ++place) {
    Taped& taped = all.emplace_back(Taped{*plan.at(place)});
    for (const Operand& input : taped.node.definition.inputs) {
      const bool will_change =
          any_between(plan.slot(input.array).writes, place - 1, end) && !faulty(Fault::plan_saves_no_input);
      taped.saved.push_back(will_change ? plan.append_copy(input.array) : input.array);
    }
    plan.append(plan.drop(place));
  }
  return all;
}

class Adjoints final : public Backward {
 public:
  explicit Adjoints(Plan& plan) : plan_(plan), trace_(plan) {}

  // Adds to the adjoint of `x`.
  void add(const Array& x, Operation share) {
    if (!has_gradient(x)) return;
    if (count(share.shape()) != x.size()) {
      const Shape own = with_rank(x.shape(), share.shape().size());
      Shape axes;
      for (Index axis = 0; axis < std::ssize(own); ++axis) {
        if (own[axis] == 1) axes.push_back(axis);
      }
      share = reduce(run(share), Reduction::sum, axes);
    }
    Adjoint& adjoint = adjoints_[&plan_.slot(x)];
    if (adjoint.obstacle.empty()) adjoint.obstacle = obstacle_;
    if (!adjoint.total && covers(x)) {
      adjoint.total = trace_.result(share, type_for(x));
      return;
    }
    if (!adjoint.total) adjoint.total = trace_.result(zeros(x.storage_layout().dims), type_for(x));
    // Only a view that cannot be written may have one element twice.
    if (x.view().read_only)
      return trace_.into(scattered(run(share), x.view(), adjoint.total->shape()), *adjoint.total,
                         Request::add);
    if (share.shape() != x.shape()) share = copy_as(run(share), x.shape());
    trace_.into(share, mirrored(x), Request::add);
  }

  void seed(const Array& result, const Array& seed) {
    type_ = type_for(result);
    add(result, copy(seed));
  }

  void step_back(const Taped& taped) {
    const Node& node = taped.node;
    const Definition& definition = node.definition;
    now_ = &taped;
    dy_.reset();
    obstacle_.clear();
    for_each_use(node, [&](const Array& x, Use use) {
      if (use.writes) take(x, !use.reads);
    });
    if (!dy_) return;
    if (node.sort == Node::Sort::move) return give(0, copy(*dy_));
    if (definition.derivative && definition.posts.empty() && definition.quantization.empty())
      return definition.derivative(*this);
    // That is an error only if it reaches a parameter whose gradient is wanted.
    obstacle_ = definition.name + (definition.derivative ? " with post-ops or scales" : "");
    for_each_use(node, [&](const Array& x, Use use) {
      // What the result is only added to keeps its adjoint.
      if (use.reads && (!use.writes || definition.reads_output())) add(x, zeros(x.shape()));
    });
  }

  Array gradient_of(const Array& leaf) {
    const Adjoint& adjoint = adjoints_[&plan_.slot(leaf)];
    if (!adjoint.obstacle.empty()) throw Error("grad", adjoint.obstacle + " has no derivative");
    return trace_.result(adjoint.total ? copy(mirrored(leaf)) : zeros(leaf.shape()), leaf.dtype());
  }

  const std::vector<Array>& inputs() const override { return now_->saved; }
  const Array& dy() const override { return *dy_; }
  Array run(const Operation& operation) override { return trace_.result(operation, type_); }
  Array number(double value) override { return trace_.array({&value, 1}, {}, type_); }
  void give(std::size_t input, const Operation& share) override { add(now_->node.input(input), share); }

 private:
  struct Adjoint {
    std::optional<Array> total;  // none while it is zero
    std::string obstacle;        // a step without a derivative that it came through
  };

  static DType type_for(const Array& x) { return x.dtype() == DType::f64 ? DType::f64 : DType::f32; }

  static bool has_gradient(const Array& x) {
    return x.size() > 0 && !is_integer(x.dtype()) && !is_bitcast(x);
  }

  Operation zeros(const Shape& shape) { return copy(number(0).expand(shape)); }

  Array mirrored(const Array& x) {
    const Array& total = *adjoints_[&plan_.slot(x)].total;
    View view = x.view();
    view.storage = total.view().storage;
    view.dtype = total.dtype();
    return Array(std::move(view));
  }

  // For each element of a storage, the total of `share` over the elements of a view that lie there.
  static Operation scattered(const Array& share, const View& view, const Shape& all) {
    const View places{.shape = view.shape, .strides = view.strides, .offset = view.offset};
    return fallback("view_grad", {share}, all, [=](std::span<const PlainInput> in, const PlainOutput& out) {
      std::vector<double> totals(count(out.shape));
      Index next = 0;
      for_each_position(places, [&](Index position) { totals[position] += in[0][next++]; });
      for (Index i = 0; i < std::ssize(totals); ++i) out.put(i, totals[i]);
    });
  }

  // Makes `dy` the adjoint of what a node wrote. What was there before has none, if the node replaced it.
  void take(const Array& x, bool was_replaced) {
    Adjoint& adjoint = adjoints_[&plan_.slot(x)];
    if (!adjoint.total || x.size() == 0) return;
    const Array part = mirrored(x);
    type_ = part.dtype();
    if (obstacle_.empty()) obstacle_ = adjoint.obstacle;
    if (has_gradient(x)) dy_ = plan_.append_copy(part);
    if (!was_replaced) return;
    if (x.size() == adjoint.total->size()) adjoint.obstacle.clear();
    if (is_whole(x)) {
      adjoint = {};
    } else if (!faulty(Fault::plan_overwritten_gradient)) {
      trace_.into(zeros(x.shape()), part);
    }
  }

  Plan& plan_;
  Trace trace_;
  std::map<const Slot*, Adjoint> adjoints_;
  const Taped* now_ = nullptr;
  std::optional<Array> dy_;
  DType type_ = DType::f32;
  std::string obstacle_;
};

void check_seeds(std::span<const Array> results, std::span<const Array> seeds) {
  if (results.size() != seeds.size()) {
    throw Error("grad", "the graph has " + std::to_string(results.size()) + " results, but there are " +
                            std::to_string(seeds.size()) + " seeds");
  }
  for (std::size_t i = 0; i < seeds.size(); ++i)
    check_equal("grad", "a seed", seeds[i].shape(), results[i].shape());
}

// The elements of an argument that `part`, which is not empty, is of its copy.
Array counterpart(const Array& part, const Array& argument) {
  if (const std::optional<Array> moved = moved_onto(part, argument)) return *moved;
  Shape places, wanted, found;
  for_each_position(argument.view(), [&](Index position) { places.push_back(position); });
  const View& own = part.view();
  View view = own;
  view.storage = argument.view().storage;
  view.offset = places[own.offset];
  for (std::size_t axis = 0; axis < own.shape.size(); ++axis) {
    if (own.shape[axis] > 1) view.strides[axis] = places[own.offset + own.strides[axis]] - view.offset;
  }
  for_each_position(own, [&](Index position) { wanted.push_back(places[position]); });
  for_each_position(view, [&](Index position) { found.push_back(position); });
  if (found != wanted) {
    throw Error("grad",
                "the graph writes through a view that needs a contiguous argument, and the one of shape " +
                    to_string(argument.shape()) + " is not");
  }
  return Array(std::move(view));
}

// Its axes by falling stride, with those that repeat an element first.
Shape axes_as_stored(const Array& x) {
  const Shape& strides = x.view().strides;
  Shape axes(strides.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(),
                           [&](Index axis) { return std::pair(strides[axis] == 0, strides[axis]); });
  return axes;
}

Array as_stored(const Array& x) { return x.is_contiguous() ? x : x.permute(axes_as_stored(x)); }

// Its elements keep their order in storage, so that a view which is contiguous in `x` is so in the copy too.
Array leaf_for(Plan& plan, const Array& x) {
  Array copy = plan.append_copy(as_stored(x));
  if (x.is_contiguous()) return copy;
  const Shape axes = axes_as_stored(x);
  Shape back(axes.size());
  for (Index place = 0; place < std::ssize(axes); ++place) back[axes[place]] = place;
  return copy.permute(back);
}

// Only what was written goes back, since the rest may be another argument's too.
void write_back(Plan& plan, std::span<const Array> arguments, std::size_t place, const Array& written) {
  const Array target = counterpart(written, as_stored(arguments[place]));
  for (std::size_t other = 0; other < arguments.size(); ++other) {
    if (other != place && share_an_element(target, arguments[other])) {
      throw Error("grad", "argument " + std::to_string(place) + " is written where it overlaps argument " +
                              std::to_string(other));
    }
  }
  if (covers(arguments[place]) || !faulty(Fault::plan_loses_write_back)) plan.append_move(written, target);
}

}  // namespace

// The body gets a copy of each argument, which makes it a variable of its own. Most are needless, and go with
// the other identities.
std::vector<Array> trace_gradient(Plan& plan, const Graph::Body& body, std::span<const Array> arguments,
                                  std::span<const std::size_t> of, std::span<const Array> seeds) {
  std::vector<Array> leaves;
  for (const Array& x : arguments) {
    View leaf = leaf_for(plan, x).view();
    leaf.read_only = x.view().read_only;
    plan.slot(leaves.emplace_back(std::move(leaf))).copy_of = x;
  }
  const int first = plan.size();
  Trace trace(plan);
  const std::vector<Array> results = body(trace, leaves);
  check_seeds(results, seeds);
  const std::vector<Taped> forward = tape(plan, first);

  Adjoints adjoints(plan);
  for (std::size_t i = 0; i < results.size(); ++i) adjoints.seed(results[i], seeds[i]);
  std::for_each(forward.rbegin(), forward.rend(), [&](const Taped& taped) { adjoints.step_back(taped); });
  std::vector<Array> gradients;
  for (const std::size_t place : of) gradients.push_back(adjoints.gradient_of(leaves[place]));
  for (const Taped& taped : forward) {
    for_each_use(taped.node, [&](const Array& x, Use use) {
      if (use.writes && x.size() > 0 && plan.slot(x).copy_of)
        write_back(plan, arguments, first_in_storage(leaves, x), x);
    });
  }
  return gradients;
}

}  // namespace layoutfuzz::core::graph
