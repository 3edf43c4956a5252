#include "harness/oracle/folding.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace layoutfuzz {
namespace {

bool is_affine(const Step& step) {
  constexpr std::array names{"add", "sub", "mul", "div", "linear", "copy", "batch_norm"};
  return std::ranges::count(names, step.op->name) > 0;
}

// Whether it multiplies by a number of its own that may make a whole number inexact.
bool has_odd_factor(const Step& step) {
  const char* key = step.op->name == "linear" ? "alpha" : step.op->name == "copy" ? "scale" : nullptr;
  return key != nullptr && std::fmod(step.real(key), 0.25F) != 0;
}

}  // namespace

std::map<const Call*, std::vector<const ArrayInfo*>> folded_operands(const Call& call) {
  std::map<const Call*, std::vector<const ArrayInfo*>> folded;
  std::set<int> constants;              // storages
  std::map<int, const Call*> products;  // with constant weights, by the storages that are affine in them
  for (std::size_t place = 0; place < call.step.graph->parameters.size(); ++place) {
    if (call.step.graph->is_constant(place)) constants.insert(call.inputs[place]->storage);
  }
  const auto is_constant = [&](const ArrayInfo* x) { return constants.contains(x->storage); };
  for (const Call& inner : call.inlined) {
    const Step& step = inner.step;
    if (step.op->is_view() || inner.output == nullptr) continue;
    const std::string& op = step.op->name;
    const int out = inner.output->storage;
    const bool by_constant = inner.inputs.size() > 1 && is_constant(inner.inputs[1]);
    const bool is_broadcast = op == "div" && (inner.inputs[1]->read_only ||
                                              count(inner.inputs[1]->shape()) < count(inner.output->shape()));
    if (is_broadcast || (op == "div" && by_constant)) folded[&inner] = {inner.inputs[1]};
    const bool scales = has_odd_factor(step) || (op == "mul" && is_constant(inner.inputs[0])) ||
                        (by_constant && (op == "mul" || op == "div" || op == "batch_norm"));
    for (const ArrayInfo* input : inner.inputs) {
      const auto found = products.find(input->storage);
      if (found == products.end() || !is_affine(step)) continue;
      const Call* product = products[out] = found->second;
      if (scales) folded[product].assign(product->inputs.begin() + 1, product->inputs.end());
    }
    if (step.op->traits.is_product && by_constant) products[out] = &inner;
    if (op != "fill" && !std::ranges::all_of(inner.inputs, is_constant)) {
      constants.erase(out);
    } else if (inner.makes_output() || (inner.output->is_whole() && !inner.reads_output())) {
      constants.insert(out);
    }
  }
  return folded;
}

}  // namespace layoutfuzz
