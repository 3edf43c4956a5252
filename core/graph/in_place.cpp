#include <algorithm>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"
#include "core/runtime/locate.hpp"

namespace layoutfuzz::core::graph {
namespace {

// Whether the new result of the node at that place could take the storage of `x`, which the node reads once.
bool may_take_over(const Plan& plan, int place, const Array& x) {
  const Node& node = *plan.at(place);
  const Array& out = node.output();
  return plan.makes(place, out) && !plan.slot(out).is_relaid && x.dtype() == out.dtype() &&
         x.size() == out.size() && node.reads_of(x) == 1 && plan.is_donatable(place, x);
}

bool lie_alike(const Slot& a, const Slot& b) {
  return a.layout.matches(b.layout) || (a.layout.is_row_major() && b.layout.is_row_major());
}

void overwrite_input(Plan& plan, int place) {
  const Node& node = *plan.at(place);
  const bool is_copy = is_identity(plan, node);
  const int input = is_copy ? 0 : node.definition.in_place_input;
  if (input < 0 || (node.definition.wanted & 1) == 0 || !may_take_over(plan, place, node.input(input)))
    return;
  const Array x = node.input(input);
  Slot& result = plan.slot(node.output());
  if (!lie_alike(plan.slot(x), result) && (!is_copy || result.has_layout)) {
    if (node.definition.recipe || !faulty(Fault::plan_fallback_inplace)) return;
    mistake::say_in_place(plan.edit(place).definition);
  }
  if (is_copy) plan.drop(place);
  plan.slot(x).has_layout |= result.has_layout;
  plan.merge(result, x);
}

}  // namespace

std::optional<Node> accumulating(const Plan& plan, int place) {
  const Node& node = *plan.at(place);
  const Array& out = node.output();
  if (!node.definition.recipe || !node.replaces_one()) return std::nullopt;
  for (std::size_t i = 0; i < node.definition.posts.size(); ++i) {
    const PostOp& post = node.definition.posts[i];
    if (post.fused.algorithm != algorithm_of(Binary::add)) continue;
    View view = post.operands[0].view();
    // An expansion that repeats nothing is read-only too.
    view.read_only = false;
    const Array x(std::move(view));
    if (x.shape() != out.shape() ||
        !(is_same_view(x, out) || (!plan.slot(out).has_layout && may_take_over(plan, place, x))))
      continue;
    Node summing{.definition = node.definition, .targets = {{x}}};
    summing.definition.posts[i] = {{"sum", 1}};
    const Output output(x, Request::write);
    summing.kept.primitive = foreseen_primitive(summing.definition, {&output, 1});
    const onednn::Primitive* primitive = summing.kept.primitive.get();
    if (is_fast(primitive) && primitive->output().dtype == x.dtype() &&
        locate_as(x, *primitive->output().layout))
      return summing;
  }
  return std::nullopt;
}

void run_in_place(Plan& plan) {
  for (int place = 0; place < plan.size(); ++place) {
    const Node* node = plan.at(place);
    if (node == nullptr || node->is_folded || !node->replaces_one()) continue;
    std::optional<Node> summing = accumulating(plan, place);
    if (!summing) {
      overwrite_input(plan, place);
      continue;
    }
    const Array out = node->output(), sum = summing->output();
    plan.put(place, std::move(*summing));
    if (!out.shares_storage(sum)) plan.merge(plan.slot(out), sum);
  }
}

}  // namespace layoutfuzz::core::graph
