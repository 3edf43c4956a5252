#include "core/graph/passes.hpp"

namespace layoutfuzz::core::graph {
namespace {

// What runs first where no primitive takes all that was asked.
Definition stripped(Definition definition) {
  definition.posts.clear();
  definition.quantization.clear();
  definition.recipe->chosen = {};
  return definition;
}

}  // namespace

bool is_fast(const onednn::Primitive* primitive) {
  return primitive != nullptr && primitive->kernel().find("ref") == std::string::npos;
}

void choose_kernel(Plan& plan, int place) {
  Node& node = plan.edit(place);
  const auto is_open = [&](const Array& x) { return plan.makes(place, x) && !plan.slot(x).has_layout; };
  if (node.sort == Node::Sort::move && is_open(node.output()) && covers(node.input()))
    plan.slot(node.output()).lay_out(node.input().storage_layout());
  if (node.sort != Node::Sort::compute) return;

  std::vector<Output> outputs;
  for (const auto& [x, request] : node.targets)
    outputs.push_back(is_open(x) ? Output(x.shape(), x.dtype(), std::nullopt) : Output(x, request));
  node.kept.primitive = foreseen_primitive(node.definition, outputs);
  std::shared_ptr<onednn::Primitive> leader = node.kept.primitive;
  if (!leader && node.definition.recipe) leader = foreseen_primitive(stripped(node.definition), outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Array& x = node.targets[i].array;
    if (is_open(x)) plan.slot(x).lay_out(leader ? *leader->output(i).layout : Layout::row_major(x.shape()));
  }
}

void choose_kernels(Plan& plan) {
  for (int place = 0; place < plan.size(); ++place) {
    const Node* node = plan.at(place);
    if (node == nullptr) continue;
    choose_kernel(plan, place);
    if (node->sort == Node::Sort::relayout) plan.slot(node->input()).stand_in->memory.layout = node->layout;
  }
  for (Slot& slot : plan.slots) slot.stand_in->memory.layout = slot.layout;
}

}  // namespace layoutfuzz::core::graph
