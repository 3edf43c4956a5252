#include <algorithm>

#include "core/faults/faults.hpp"
#include "core/onednn/runtime.hpp"
#include "core/runtime/planner.hpp"
#include "core/runtime/ranges.hpp"
#include "core/runtime/storage.hpp"
#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {
namespace {

using onednn::Choice;

// The workarounds cover what has been fuzzed. On Arm that is the first implementation, and the later ones
// that run the same code as they do on x64.
bool has_been_fuzzed(const Suspect& s) {
  if (s.recipe().passed_over() == 0 || onednn::architecture() == "x64") return true;
  const auto is_f32 = [](const onednn::Operand& x) { return x.desc.dtype == DType::f32; };
  return s.posts() == 0 && std::ranges::all_of(s.problem.inputs, is_f32) && is_f32(s.problem.outputs[0]) &&
         (s.kernel_ends_with("gemm:jit") || s.kernel_ends_with("ref:any"));
}

// Whether it is a product of int8 whose sums f32 might round. Such are promised an integer accumulator.
bool outgrows_floats(const Definition& definition) {
  const onednn::Recipe& recipe = *definition.recipe;
  const bool of_matrices = recipe.is("matmul") || recipe.is("gemm");
  const bool is_product =
      of_matrices || recipe.kind->has_weights() || recipe.kind->outputs[0] == onednn::Argument::diff_weights;
  if (!is_product || !definition.quantization.empty()) return false;
  const Array &a = definition.inputs[0].array, &b = definition.inputs[1].array;
  if (!is_int8(a.dtype()) || !is_int8(b.dtype())) return false;
  const bool is_forward = recipe.kind->forward.empty();
  const Index terms =
      of_matrices ? a.shape().back() : b.size() / std::max<Index>(b.shape()[is_forward ? 0 : 1], 1);
  return terms * 255 * 255 > Index{1} << 24;
}

// Goes through the attempts, and through the implementations of each.
class Search {
 public:
  // Without `reads_values`, what it finds may still be wrong for the values at hand.
  Search(const Definition& definition, std::span<const Output> outputs, bool reads_values)
      : definition_(definition), planner_(definition, outputs), reads_values_(reads_values) {}

  Choice run() {
    for (const Attempt attempt :
         {Attempt{true, true}, Attempt{true, false}, Attempt{false, true}, Attempt{false, false}}) {
      if (!planner_.is_distinct(attempt) || (!attempt.keep_types && outgrows_floats(definition_))) continue;
      std::optional<onednn::Problem> problem = planner_.problem(attempt);
      if (!problem) return {nullptr, "oneDNN has no such scales or zero points"};
      if (is_unsafe_to_ask(*problem)) {
        note("reorder-long-stride");
      } else if (auto primitive = first_sound(std::move(*problem), attempt)) {
        return {std::move(primitive)};
      }
    }
    // A fast kernel may yet take the operator without these.
    if (definition_.posts.empty() && definition_.quantization.empty()) {
      for (const std::shared_ptr<onednn::Primitive>& primitive : slow_) {
        if (is_sound(*primitive)) return {primitive};
      }
    }
    return {nullptr, obstacle_.value_or("oneDNN or its docs refuse the problem")};
  }

 private:
  std::shared_ptr<onednn::Primitive> first_sound(onednn::Problem problem, Attempt attempt) {
    // A copy into the layout that a fast kernel wants costs less than the reference kernel does.
    bool takes_slow = !(attempt.keep_layouts && definition_.layouts == Layouts::chosen);
    do {
      std::shared_ptr<onednn::Primitive> primitive = onednn::cached_primitive(problem);
      if (!primitive) break;
      if (!takes_slow && primitive->kernel().find("ref") != std::string::npos) {
        slow_.push_back(std::move(primitive));
      } else if (is_sound(*primitive)) {
        return primitive;
      }
      takes_slow = false;
    } while (problem.recipe.kind->lists_implementations() && problem.recipe.pass_over());
    return nullptr;
  }

  bool is_sound(const onednn::Primitive& primitive) {
    if (!has_been_fuzzed({primitive.problem(), primitive})) return false;
    std::optional<std::string_view> flaw = workaround_for(primitive);
    if (!flaw && reads_values_) flaw = broken_limit(definition_, primitive);
    if (!flaw && !has_usable_forms(primitive)) flaw = "oneDNN chose a form that cannot be filled or read";
    if (flaw) note(*flaw);
    return !flaw;
  }

  // A form that is no layout is only of use if oneDNN can bring weights into it.
  bool has_usable_forms(const onednn::Primitive& primitive) const {
    const std::vector<Operand>& operands = planner_.operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const onednn::MemoryForm& form = primitive.input(i);
      if (!form.layout && !(operands[i].role == Role::weights && can_pack(form))) return false;
    }
    return primitive.output().layout.has_value();
  }

  void note(std::string_view flaw) { obstacle_ = obstacle_.value_or(flaw); }

  const Definition& definition_;
  const Planner planner_;
  const bool reads_values_;
  std::vector<std::shared_ptr<onednn::Primitive>> slow_;  // the reference kernels that were put off
  std::optional<std::string_view> obstacle_;
};

void add_array(onednn::Words& key, const Array& x) {
  const View& view = x.view();
  const Layout& layout = view.storage->memory.layout;
  const bool whole = layout.dims == view.shape && are_row_major(view.shape, view.strides);
  key.add(view.dtype, whole);
  key.add_text(layout.tag);
  key.add_list(view.shape);
  if (whole) return;
  key.add(view.offset);
  key.add_list(view.strides);
  key.add_list(layout.dims);
}

// All that a search looks at, but for the inputs' values. A storage's layout always has a tag.
// The key lasts until the next call.
const onednn::Words& key_of(const Definition& definition, std::span<const Output> outputs) {
  thread_local onednn::Words key;
  key.clear();
  key.add_recipe(mistake::with_key(*definition.recipe));
  key.add(onednn::thread_count(), definition.wanted, definition.layouts, definition.inputs.size());
  key.add_list(definition.dims());
  for (const Output& output : outputs) {
    key.add(output.dtype(), output.request(), output.array().has_value());
    if (output.array()) add_array(key, *output.array());
  }
  for (const Operand& input : definition.inputs) {
    key.add(input.role, input.argument.value_or(onednn::Argument::post));
    key.add_list(input.dims());
    add_array(key, input.array);
  }
  for (const PostOp& post : definition.posts) {
    if (!faulty(Fault::cache_key_post_ops)) key.add_post(post.fused);
    for (const Array& operand : post.operands) add_array(key, operand);
  }
  for (const auto& [role, target, values, mask, groups] : definition.quantization) {
    key.add(role, target, mask);
    key.add_list(groups);
  }
  return key;
}

}  // namespace

Choice choose_for_any_values(const Definition& definition, std::span<const Output> outputs) {
  const onednn::Words& key = key_of(definition, outputs);
  if (const Choice* known = onednn::recall_choice(key)) return *known;
  Choice choice = Search(definition, outputs, false).run();
  onednn::remember_choice(key, choice);
  return choice;
}

Choice choose_primitive(const Definition& definition, std::span<const Output> outputs) {
  Choice choice = choose_for_any_values(definition, outputs);
  if (!choice.primitive || !broken_limit(definition, *choice.primitive)) return choice;
  return Search(definition, outputs, true).run();
}

}  // namespace layoutfuzz::core
