// A fused node stands where the later of the two did, and computes in f32 between them.
#include <algorithm>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"
#include "core/operators/registry.hpp"
#include "core/runtime/locate.hpp"

namespace layoutfuzz::core::graph {
namespace {

bool is_plain_float(DType type) { return !is_integer(type) && !is_tiny(type); }

bool commutes(const std::string& name) {
  return name == "add" || name == "mul" || name == "min" || name == "max" ||
         ((name == "sub" || name == "div") && faulty(Fault::plan_fusion_swaps_operands));
}

// `producer`, which computes that input of `consumer`, with the consumer as its post-ops.
std::optional<Definition> followed_by(const Definition& producer, const Definition& consumer,
                                      std::size_t input) {
  const onednn::Recipe& recipe = *consumer.recipe;
  const auto other = [&] { return consumer.inputs[1 - input].array; };
  Operation fused(producer);
  if (recipe.is("eltwise")) {
    fused.then({unary_named(consumer.name), recipe.real("alpha"), recipe.real("beta")});
  } else if (recipe.is("binary") && (input == 0 || commutes(consumer.name))) {
    fused.then(binary_named(consumer.name), other());
  } else if (recipe.is("sum") && recipe.reals("scales") == std::vector{1.F, 1.F}) {
    fused.then(Binary::add, other());
  } else if (recipe.is("prelu") && input == 0) {
    fused.then_prelu(other());
  } else {
    return std::nullopt;
  }
  Definition whole = fused.definition();
  whole.posts.insert(whole.posts.end(), consumer.posts.begin(), consumer.posts.end());
  return whole;
}

// The node that makes `x`, if no later one writes there before `place`, and post-ops can come last in it.
std::optional<int> producer_of(const Plan& plan, int place, const Array& x) {
  const int first = plan.slot(x).first_use();
  if (first >= place || !plan.makes(first, x) || any_between(plan.slot(x).writes, first, place))
    return std::nullopt;
  const Node& node = *plan.at(first);
  const auto follows_post_ops = [](const Quantization& one) {
    return one.target == Quantization::of_result && one.role != Quantization::Role::output_scales;
  };
  const bool fits = node.definition.recipe && !node.is_folded && node.replaces_one() &&
                    is_same_view(node.output(), x) &&
                    std::ranges::none_of(node.definition.quantization, follows_post_ops);
  return fits ? std::optional(first) : std::nullopt;
}

// Whether only the node at `to` sees the result of the one at `from`, which may as well run there.
bool may_join(const Plan& plan, int from, int to) {
  const Node &producer = *plan.at(from), &consumer = *plan.at(to);
  const Array &between = producer.output(), &out = consumer.output();
  const Slot& slot = plan.slot(between);
  const bool is_rewritten = is_same_view(out, between);
  if (consumer.reads_of(between) != 1 || out.shape() != between.shape() ||
      (out.shares_storage(between) && !is_rewritten) || any_between(slot.reads, from, to))
    return false;
  // A kernel may add up in the type of its output, so that must stay.
  if (out.dtype() != between.dtype()) return false;
  bool is_disturbed = false;
  for_each_use(producer, [&](const Array& x, Use) {
    is_disturbed = is_disturbed || any_between(plan.slot(x).writes, from, to);
  });
  const bool is_seen = !is_rewritten && (slot.is_returned || slot.last_use() > to);
  return (is_plain_float(between.dtype()) || faulty(Fault::plan_fusion_skips_rounding)) &&
         (!is_disturbed || faulty(Fault::plan_fusion_across_write)) &&
         (!is_seen || faulty(Fault::plan_fusion_loses_result));
}

// Two fast kernels beat a slow one, and beat copying an operand of the result's size into another layout.
bool pays(const Plan& plan, int place) {
  const Node& node = *plan.at(place);
  bool is_direct = is_fast(node.kept.primitive.get());
  std::size_t input = node.definition.inputs.size();
  for (const PostOp& post : node.definition.posts) {
    for (const Array& x : post.operands) {
      is_direct = is_direct && (x.size() < node.output().size() || plan.slot(x).is_constant ||
                                locate_as(x, *node.kept.primitive->input(input).layout));
      ++input;
    }
  }
  return is_direct || accumulating(plan, place);
}

bool fuse(Plan& plan, int from, int to, std::size_t input) {
  std::optional<Definition> whole = followed_by(plan.at(from)->definition, plan.at(to)->definition, input);
  if (!whole) return false;
  Node producer = plan.drop(from), consumer = plan.drop(to);
  plan.put(to, {.definition = std::move(*whole), .targets = consumer.targets});
  choose_kernel(plan, to);
  if (pays(plan, to)) return true;
  plan.put(from, std::move(producer));
  plan.put(to, std::move(consumer));
  choose_kernel(plan, from);
  choose_kernel(plan, to);
  return false;
}

}  // namespace

void fuse_post_ops(Plan& plan) {
  for (int place = 0; place < plan.size(); ++place) {
    const Node* node = plan.at(place);
    if (node == nullptr || !node->definition.recipe || node->is_folded || node->targets.size() != 1 ||
        !node->definition.quantization.empty() || node->definition.inputs.size() > 2)
      continue;
    // The later producer comes first, since its inputs then live least long.
    std::set<std::pair<int, std::size_t>, std::greater<>> producers;
    for (std::size_t input = 0; input < node->definition.inputs.size(); ++input) {
      if (const std::optional<int> from = producer_of(plan, place, node->input(input)))
        producers.emplace(*from, input);
    }
    for (const auto& [from, input] : producers) {
      if (may_join(plan, from, place) && fuse(plan, from, place, input)) break;
    }
  }
}

}  // namespace layoutfuzz::core::graph
