#include <algorithm>

#include <layoutfuzz/harness/features.hpp>
#include <layoutfuzz/harness/raw.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {
namespace {

// Whether oneDNN is told of the array's offset, instead of getting a moved pointer.
bool is_submemory(const ArrayInfo& array, const Program& program) {
  for (const ArrayInfo* view = &array; view->parent != nullptr; view = view->parent) {
    const Step& step = program.steps[view->step];
    if (step.op->form == Form::at || step.op->form >= Form::expand) return false;
    if (step.op->form != Form::slice) continue;
    if (step.word("via") == "pointer" || step.integer("step") > 1) return false;
    if (step.integer("begin") > 0) return true;
  }
  return false;
}

// Whether it may name an element twice, other than by a broadcast.
bool has_overlapping_windows(const ArrayInfo& array) {
  if (!array.read_only) return false;
  reference::View view = array.view;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = 1;
  }
  return view.may_overlap_itself();
}

void add_array(Features& features, const std::string& role, const ArrayInfo& array,
               const StorageInfo& storage, const Program& program) {
  const auto add = [&](bool present, std::string_view word) {
    if (present) features.insert(role + ":" + std::string(word));
  };
  add(array.dtype != DType::f32, name_of(array.dtype));
  add(count(array.shape()) == 0, "empty");
  add(!storage.layout.empty() && !is_blocked(storage.layout), "permuted");
  add(is_blocked(storage.layout), "blocked");
  add(padded_count(storage.layout, storage.dims) > static_cast<double>(count(storage.dims)), "padded");
  add(storage.chosen && !role.starts_with("out"), "chosen");
  add(storage.reused, "reused");
  add(array.parent != nullptr, "view");
  add(array.view.offset != 0, is_submemory(array, program) ? "offset" : "moved");
  add(!array.view.contiguous(), "strided");
  add(has_overlapping_windows(array), "overlapping");
  add(array.is_bitcast(), "bitcast");
  const Step& maker = program.steps[array.root().step];
  add(maker.op->form == Form::array && !extensions_of(maker).empty(), "infinite");
}

void add_graph(Features& features, const Call& call, const Program& program, int step_index) {
  const auto add = [&](bool present, const char* word) {
    if (present) features.insert(word);
  };
  const auto among_inputs = [&](const ArrayInfo* array) {
    return std::ranges::count(call.inputs, array->storage, &ArrayInfo::storage);
  };
  for (const Call& inner : call.body) {
    features.insert("op=" + inner.step.op->family);
    add(!inner.step.posts.empty(), "post-ops");
    add(inner.step.has("fallback"), "fallback");
    if (inner.step.has("spelling")) features.insert("spelling=" + inner.step.word("spelling"));
    for (std::size_t i = 0; i < inner.results.size(); ++i)
      add(!inner.makes(i), among_inputs(inner.results[i]) > 0 ? "writes-argument" : "writes-local");
  }
  for (const ArrayInfo* input : call.inputs) add(among_inputs(input) > 1, "overlap");
  for (const ArrayInfo* result : call.results) add(among_inputs(result) > 0, "returns-argument");
  for (const auto& [key, value] : call.step.keys) {
    if (!call.step.op->key(key)->choices.empty() && call.step.choice(key) > 0)
      features.insert("key:" + key + "=" + value.word);
  }
  if (const std::string& aten = call.step.word("aten"); !aten.empty())
    features.insert("aten=" +
                    aten.substr(0, std::min<std::size_t>(
                                       aten.find_first_not_of("_abcdefghijklmnopqrstuvwxyz0123456789"), 60)));
  add(!call.step.of.empty(), "gradient");
  add(!call.step.graph->constants.empty(), "constant");
  add(std::ranges::count(std::span(program.steps).first(step_index), call.step.graph, &Step::graph) > 0,
      "called-again");
}

}  // namespace

ArrayKind kind_of(const ArrayInfo& array, const StorageInfo& storage, const Raw* raw) {
  const bool blocked = raw != nullptr ? !raw->blocks.empty() : is_blocked(storage.layout);
  if (array.read_only) return has_overlapping_windows(array) ? ArrayKind::overlapping : ArrayKind::expanded;
  if (array.is_bitcast()) return ArrayKind::bitcast;
  if (array.parent != nullptr) {
    if (storage.reused) return ArrayKind::view_of_reused;
    if (array.parent->parent != nullptr) return ArrayKind::view_of_view;
    return blocked ? ArrayKind::view_of_blocked : ArrayKind::view_of_plain;
  }
  if (storage.reused && blocked) return ArrayKind::reused_blocked;
  if (storage.reused) return storage.retyped ? ArrayKind::retyped : ArrayKind::reused;
  if (!blocked)
    return (raw != nullptr ? is_row_major(*raw) : storage.layout.empty()) ? ArrayKind::plain
                                                                          : ArrayKind::permuted;
  if (storage.dims != array.shape()) return ArrayKind::other_dims;
  if (array.shape().size() == 5) return ArrayKind::blocked_5d;
  const bool padded =
      raw != nullptr ? is_padded(*raw)
                     : padded_count(storage.layout, storage.dims) > static_cast<double>(count(storage.dims));
  return padded ? ArrayKind::padded : ArrayKind::blocked;
}

Features features_of(const Program& program, int step_index) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  for (int earlier = 0; earlier < step_index; ++earlier) checker.add(program.steps[earlier]);
  const Step& step = program.steps[step_index];
  Features features;
  const auto add = [&](const std::string& role, const ArrayInfo& array) {
    add_array(features, role, array, checker.storage(array), program);
  };
  // Inputs are taken before the step, since it may change their storage. Those of a sum have one role.
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    add(step.op->most_inputs > 5 && step.op->operands.empty() ? "in"
                                                              : "in" + std::to_string(step.place_of_input(i)),
        *checker.find(step.inputs[i]));
  }
  const Call call = checker.add(step);
  if (step.op->form == Form::relayout) add("out", call.inputs[0]->root());
  if (step.op->is_call()) add_graph(features, call, program, step_index);
  if (call.output == nullptr || step.op->is_call()) return features;
  add("out", *call.output);
  if (!step.op->computes()) return features;

  for (std::size_t i = 1; i < step.results.size(); ++i) {
    features.insert("more-results");
    add("out" + std::to_string(step.results[i].place), *call.results[i]);
  }
  for (const ArrayInfo* operand : call.post_operands) add("post", *operand);
  for (const PostOp& post : step.posts) {
    features.insert("post=" + (post.name == "sum" ? post.name : find_operator(post.name)->family));
    if (post.name == "sum" && post.parameter(1) != 0) features.insert("sum=zero_point");
    if (post.old_type) features.insert("sum=type");
  }
  for (std::size_t i = 0; i < step.attributes.size(); ++i) {
    const Attribute& attribute = step.attributes[i];
    const std::string key = key_of(attribute, *step.op);
    features.insert(key + (!attribute.groups.empty() ? "=groups" : attribute.mask != 0 ? "=mask" : "=one"));
    add(key, *call.attribute_operands[i]);
  }
  if (call.output->shape().size() > 5) features.insert("high-rank");
  if (step.request == Request::add) features.insert("post=sum");
  if (step.request == Request::null) features.insert("req=null");
  if (step.inputs.size() > step.op->least_inputs) features.insert("more-inputs");
  for (const ArrayInfo* result : call.results) {
    if (std::ranges::count(call.inputs, result->storage, &ArrayInfo::storage) > 0) features.insert("overlap");
  }
  if (step.op->traits.broadcast == Operator::Broadcast::each &&
      (count(call.inputs[0]->shape()) != count(call.output->shape()) ||
       count(call.inputs[1]->shape()) != count(call.output->shape())))
    features.insert("broadcast");
  // The canonical form has only the keys that differ from their defaults.
  const Step canonical = parse(print(step)).steps[0];
  for (const auto& [key, value] : canonical.keys) {
    if (key != "dtype" && key != "layout" && key != "shape" && !step.op->key(key)->required)
      features.insert("key:" + (value.word.empty() ? key : key + "=" + value.word));
  }
  return features;
}

}  // namespace layoutfuzz
